-- Appends a frame to a shard, once.
-- KEYS   1-3 the log   4 marks
-- ARGV   topic id   a mark   count   checksum   frame
-- Reply  "ok" | "lost" | "sealed" | "paused" | "moved" and the stored position | "full" and a group
local log = open_log(1, arg())
if not log then return {'lost'} end
if log.sealed then return {'sealed'} end
local mark, now = read_mark(KEYS[4]), micros()
local refusal = refuse_mark(mark, now)
if refusal then return refusal end
if log.paused and not string.match(mark.producer, '^router') then return {'paused'} end
local group = make_room(log)
if group then return {'full', group} end
append(log, now, arg(), arg(), arg())
write_mark(mark, now)
return {'ok'}
