-- Finds a time, or an ID, in some streams.
-- KEYS   1 head   2.. the streams
-- ARGV   time in µs   the two parts of an ID   the streams' names
-- Reply  "ok", and for each stream the position before its first entry since then that has a record from that ID on
--#include seek
local time, major, minor, reply = tonumber(arg()), tonumber(arg()), tonumber(arg()), {'ok'}
for k = 2, #KEYS do reply[k] = position(seek(open_stream(KEYS[1], arg(), KEYS[k]), time, major, minor)) end
return reply
