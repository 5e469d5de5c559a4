-- Closes a log for good, with an entry that wakes its readers.
-- KEYS   1-3 the log
-- ARGV   topic id
-- Reply  "ok" and when a frame was last published to it | "lost"
--#include log
--#include fed
local log = open_log(1, arg())
if not log then return {'lost'} end
allow_when_full(log.head)
if not log.sealed then redis.call('XADD', log.stream, int(log.bytes + 1) .. '-0', 'sealed', 1) end
redis.call('HSET', log.head, 'sealed', 1)
return {'ok', log_fed(log)}
