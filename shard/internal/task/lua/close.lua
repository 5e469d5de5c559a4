-- Notes that a session has ended without the death of its process: see open.lua.
-- KEYS   1 progress
-- ARGV   the shard's field "unclosed"   token
-- Reply  "ok"
local field, token = arg(), arg()
local unclosed = redis.call('HGET', KEYS[1], field) or ''
local first, last = string.find(unclosed, token .. ' ', 1, true)
if first then
  allow_when_full(KEYS[1])
  redis.call('HSET', KEYS[1], field, string.sub(unclosed, 1, first - 1) .. string.sub(unclosed, last + 1))
end
return {'ok'}
