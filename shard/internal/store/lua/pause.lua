-- Pauses or resumes a group.
-- KEYS   1 groups
-- ARGV   group   "paused" or "running"
-- Reply  "ok" | "deleted"
local group, state = arg(), arg()
local entry = redis.call('HGET', KEYS[1], group)
if not entry then return {'deleted'} end
allow_when_full(KEYS[1])
redis.call('HSET', KEYS[1], group, (string.gsub(entry, '%a+$', state)))
return {'ok'}
