-- Gives a new group its checkpoint in a shard.
-- KEYS   1-3 the log
-- ARGV   topic id   group   start in µs
-- Reply  "ok", and if a new checkpoint is after some records: "trimmed" if any
--        since the start may be gone, or else "within" | "lost"
--#include log
--#include seek
local log, group, start = open_log(1, arg()), arg(), tonumber(arg())
if not log then return {'lost'} end
if redis.call('HEXISTS', log.cursors, group) == 0 then
  local bytes, count = 0, 0
  if start > 0 or log.trimmed > 0 then bytes, count = seek(log, start) end
  allow_when_full(log.head)
  redis.call('HSET', log.cursors, group, int(bytes) .. ' ' .. int(count) .. ' ')
  if count > 0 then return {'ok', trimmed_since(log, bytes, start) and 'trimmed' or 'within'} end
end
return {'ok'}
