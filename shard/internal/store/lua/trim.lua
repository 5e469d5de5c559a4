-- Drops the frames that every group has handled and that are past their age
-- or the log's size.
-- KEYS   1-3 the log
-- ARGV   topic id   "1" for an output   "1" to drop them whatever their age
-- Reply  "ok" and the bytes that are left | "lost"
--#include log
--#include seek
local log = open_log(1, arg())
if not log then return {'lost'} end
local handled = slowest(log, arg() == '1')
if handled > log.trimmed then
  local old = arg() == '1' and handled or seek(log, micros() - log.keep_ms * 1000)
  local bytes = math.min(handled, math.max(old, log.bytes - capacity(log)))
  local last = bytes > log.trimmed and entry_after(log, bytes - 1)
  trim(log, bytes)
  if last then redis.call('HSET', log.head, 'last_trimmed', int(bytes) .. ' ' .. int(last.time)) end
end
return {'ok', int(log.bytes - log.trimmed)}
