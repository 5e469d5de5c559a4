-- Gives a group an earlier start on the plain stream.
-- KEYS   1 groups
-- ARGV   group   the last entry before its start
-- Reply  "ok" | "deleted"
local group, after = arg(), arg()
local entry = redis.call('HGET', KEYS[1], group)
if not entry then return {'deleted'} end
allow_when_full(KEYS[1])
redis.call('HSET', KEYS[1], group, (string.gsub(entry, '%d+%-%d+', after)))
return {'ok'}
