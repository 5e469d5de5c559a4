-- Finds a time in a log.
-- KEYS   1-3 the log
-- ARGV   topic id   time in µs   a number of records
-- Reply  "ok", the position before the first entry since then that goes past so many, and the log's end | "lost"
--#include log
--#include seek
local log = open_log(1, arg())
if not log then return {'lost'} end
local time = tonumber(arg())
local bytes, count = seek(log, time, tonumber(arg()))
return {'ok', int(bytes) .. ' ' .. int(count) .. ' ', int(log.bytes) .. ' ' .. int(log.count) .. ' '}
