-- Begins an owner's time on a shard, and counts it if there is work. A commit
-- with progress resets the count.
-- KEYS   1-3 the log   4 lease   5 progress   6 parked
-- ARGV   topic id   token   group
-- Reply  "ok", the checkpoint, the count and whether the lane is finished
--        | "lost" | "fenced" | "deleted"
local log, token = open_log(1, arg()), arg()
if not log then return {'lost'} end
local cursor = redis.call('HGET', log.cursors, arg())
if not cursor then return {'deleted'} end
if redis.call('HGET', KEYS[4], 'token') ~= token then return {'fenced'} end

allow_when_full(KEYS[5])
local commit, opens, finished = unpack(redis.call('HMGET', KEYS[5], 'commit', 'opens', 'finished'))
if commit ~= token .. ':0' then
  local work = log.count > tonumber(string.match(cursor, ' (%d+)')) or redis.call('EXISTS', KEYS[6]) == 1
  opens = work and (opens or 0) + 1 or 0
  redis.call('HSET', KEYS[5], 'commit', token .. ':0', 'opens', opens, 'halted', '')
end
return {'ok', cursor, tostring(opens), finished or '0'}
