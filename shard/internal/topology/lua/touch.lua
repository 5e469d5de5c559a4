-- Writes without changing anything, so that a WAIT after it covers all that the slot has.
-- KEYS   1 meta
-- Reply  "ok" | "stale"
local version = redis.call('HGET', KEYS[1], 'version')
if not version then return {'stale'} end
allow_when_full(KEYS[1])
redis.call('HSET', KEYS[1], 'version', version)
return {'ok'}
