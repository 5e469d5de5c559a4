-- Appends frames to the shards of a slot, once.
-- ARGV   a mark   "1" if they are routed   if they are addressed, the key of their group's early
--        frames and the head's field for its mode, or else 0 and ""   an append
-- Reply  "ok" | "stale" | "paused" | "moved" and the stored position | "full" or "piled" and the log's path
--        | "rewound" | "lost" and why
--#include mark
--#include frames
local routed, early, mode = arg() == '1', key(), arg()
local a, refusal = begin_append(mark.is_mover)
if refusal then return refusal end
if a.paused and not routed then return {'paused'} end
if mark.is_mover then
  use_reserve(a.head, 'layout')
  if piles_up(a) then return piles_up(a) end
end

-- No checkpoint keeps the log for a group that is yet to come.
local keep_early = early and not string.match(redis.call('HGET', a.head, mode) or '', '^ordered') and function(id, stream, frame)
  redis.call('XADD', early, id, 'stream', stream, 'f', frame)
end
local lost = append(a, now, not routed and not early, keep_early)
write_mark()
return {lost and 'lost' or 'ok', lost}
