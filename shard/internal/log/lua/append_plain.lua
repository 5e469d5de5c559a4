-- Appends entries to the plain stream or to an inbox, once.
-- ARGV   a mark   the key of the topic's head   the stamp of its layout   the stream   the most entries to keep, or 0
--        for each run of entries with the same fields: a list of their names, and a list of all their values
-- Reply  "ok" | "stale" | "paused" | "moved" and the stored position | "rewound" | "spent"
--#include mark
--#include reserve
local head = key()
local layout, paused = unpack(redis.call('HMGET', head, 'layout', 'paused'))
if layout ~= arg() then return {'stale'} end
if paused == '1' then return {'paused'} end
local stream, most = key(), arg()
if mark.is_mover then use_reserve(head, 'layout') end
if spent >= COPIES and redis.call('XLEN', stream) > 0 then return {'spent'} end
while at < #ARGV do
  local names, values = list(), list()
  local call, unpack, args, size, entry = redis.call, unpack, ARGV, names.size, {}
  for j = 1, size do entry[2 * j - 1], entry[2 * j] = args[names.first + j - 1], '' end
  for before = values.first - 1, values.last - 1, size do
    for j = 1, size do entry[2 * j] = args[before + j] end
    call('XADD', stream, '*', unpack(entry))
  end
end
write_mark()
if most ~= '0' then redis.call('XTRIM', stream, 'MAXLEN', most) end
return {'ok'}
