-- Appends entries to the plain stream, once.
-- KEYS   1 meta   2 the plain stream   3 marks   4 a fence's, if any
-- ARGV   topic id   a mark   the most entries to keep, or 0
--        for each run of entries with the same fields: a list of their names, and a list of all their values
--        a fence's receipt, if any
-- Reply  "ok" | "lost" | "paused" | "moved" and the stored position | "rewound"
--#include mark
local id, paused = unpack(redis.call('HMGET', KEYS[1], 'id', 'paused'))
if id ~= arg() then return {'lost'} end
if KEYS[4] then
  --#include fence
end
local mark, time = read_mark(KEYS[3]), redis.call('TIME')
local refusal = refuse_mark(mark, time, KEYS[2])
if refusal then return refusal end
if paused == '1' then return {'paused'} end
local most = arg()
while at < #ARGV - (KEYS[4] and 1 or 0) do
  local names, values = list(), list()
  local call, unpack, args, stream, size, entry = redis.call, unpack, ARGV, KEYS[2], names.size, {}
  for j = 1, size do entry[2 * j - 1], entry[2 * j] = args[names.first + j - 1], '' end
  for before = values.first - 1, values.last - 1, size do
    for j = 1, size do entry[2 * j] = args[before + j] end
    call('XADD', stream, '*', unpack(entry))
  end
end
write_mark(mark, time)
if most ~= '0' then redis.call('XTRIM', KEYS[2], 'MAXLEN', most) end
return {'ok'}
