-- Writes states from outside a group. A competing consumer notices by their revisions.
-- KEYS   1 progress   2 lease   3 an ordered group's cursors   then those that are written
-- ARGV   group   receipt   "1" for an ordered group   writes
-- Reply  "ok" | "resharding" if the task's contents are moving, or have moved | "refused" or "torn" and why
--#include writes
--#include oust
local progress, group, receipt, ordered = KEYS[1], arg(), arg(), arg() == '1'
if ordered and redis.call('HEXISTS', KEYS[3], group) == 0 or redis.call('HEXISTS', progress, 'finished') == 1 then return {'resharding'} end
allow_when_full(progress)
if redis.call('HGET', progress, 'repair') == receipt then return {'ok'} end
return commit_writes(progress, function()
  oust(KEYS[2], receipt)
  redis.call('HSET', progress, 'repair', receipt)
  if ordered then redis.call('HSETNX', progress, 'commit', receipt .. ':0') end -- which refuses a late copy
end) or {'ok'}
