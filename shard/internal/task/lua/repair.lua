-- Writes states from outside a group. An ordered group's owners of their keys lose their
-- leases, and a competing consumer notices by the states' revisions.
-- KEYS   1 meta   2 the task's progress   3.. those in ARGV
-- ARGV   the version of meta   receipt   the leases, or 0   a list of the shards   a list of writes
-- Reply  "ok" | "stale" | "refused" or "torn" and why
--#include lease
--#include writes
local progress, version, receipt, leases, shards, writes = KEYS[2], arg(), arg(), key(), list(), list()
allow_when_full(progress)
if redis.call('HGET', progress, 'repair') == receipt then return {'ok'} end
if redis.call('HGET', KEYS[1], 'version') ~= version then return {'stale'} end
return commit_writes(writes, progress, 'torn', function()
  for i = shards.first, shards.last do oust(leases, ARGV[i], receipt) end
  redis.call('HSET', progress, 'repair', receipt)
end) or {'ok'}
