-- Keeps the time of the last frame that was published to logs which are now sealed.
-- KEYS   1 meta
-- ARGV   topic id   that time in µs
-- Reply  "ok" | "lost"
local id, kept = unpack(redis.call('HMGET', KEYS[1], 'id', 'sealed_fed'))
if id ~= arg() then return {'lost'} end
local fed = arg()
allow_when_full(KEYS[1])
if tonumber(fed) >= tonumber(kept or 0) then redis.call('HSET', KEYS[1], 'sealed_fed', fed) end
return {'ok'}
