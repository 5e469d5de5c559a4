-- Takes over entries that have been idle. One that was delivered repeatedly
-- comes alone, so that it cannot take others with it if it kills the process.
-- KEYS   1 the stream
-- ARGV   group   consumer   least idle time in ms   count
--        deliveries after which an entry comes alone   the bytes after which no more come   the most bytes of one
-- Reply  "ok", then for each entry a list of its ID, its fields and values, its deliveries, and 1 in place of fields that are too large
local stream, group, consumer, idle, most, suspect = KEYS[1], arg(), arg(), arg(), arg(), tonumber(arg())
local room, largest = tonumber(arg()), tonumber(arg())
local due, reply = redis.call('XPENDING', stream, group, 'IDLE', idle, '-', '+', most) or {}, {'ok'}
local deliveries = {}
for _, pending in ipairs(due) do deliveries[pending[1]] = pending[4] + 1 end
for i, pending in ipairs(due) do
  if room <= 0 or i > 1 and (pending[4] >= suspect or due[1][4] >= suspect) then break end
  local entry, size = redis.call('XAUTOCLAIM', stream, group, consumer, idle, pending[1], 'COUNT', 1)[2][1], 0
  if entry then
    for _, text in ipairs(entry[2]) do size = size + #text end
    reply[#reply + 1] = {entry[1], size > largest and {} or entry[2], deliveries[entry[1]] or 2, size > largest and 1 or 0}
    room = room - size
  end
end
return reply
