-- Fills some reserved keys.
-- KEYS   1 meta   2.. the reserved keys
-- ARGV   topic id   what they hold
-- Reply  "ok" | "lost"
if redis.call('HGET', KEYS[1], 'id') ~= arg() then return {'lost'} end
local text = arg()
allow_when_full(KEYS[1])
for i = 2, #KEYS do
  redis.call('UNLINK', KEYS[i])
  redis.call('SADD', KEYS[i], text)
end
return {'ok'}
