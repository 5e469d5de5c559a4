-- Appends a frame to a shard, once.
-- KEYS   1-3 the log   4 marks   5 a fence's, if any
-- ARGV   topic id   a mark   count   checksum   frame
--        "aside" if the frame is routed or addressed, and so ends no silence, or "output" if the log is one
--        a fence's receipt, if any
-- Reply  "ok" | "lost" | "sealed" | "paused" | "moved" and the stored position | "full" and a group | "rewound"
--#include log
--#include mark
local log = open_log(1, arg())
if not log then return {'lost'} end
if log.sealed then return {'sealed'} end
if KEYS[5] then
  --#include fence
end
local mark, time = read_mark(KEYS[4]), redis.call('TIME')
local refusal = refuse_mark(mark, time, log.stream)
if refusal then return refusal end
if log.paused and not string.match(mark.producer, '^router') then return {'paused'} end
local count, checksum, frame = arg(), arg(), arg()
local kind, fed = arg(), nil
if kind == 'aside' then
  --#include fed
  fed = log_fed(log)
end
local stride = math.max(1, log.keep_bytes / 64) -- at which the size is checked
if log.bytes % stride + #frame >= stride then
  local group = make_room(log, kind == 'output')
  if group then return {'full', group} end
end
append(log, time[1] .. string.sub('00000' .. time[2], -6), count, checksum, frame)
if fed then redis.call('HSET', log.head, 'fed', int(log.bytes) .. ' ' .. fed) end
write_mark(mark, time)
return {'ok'}
