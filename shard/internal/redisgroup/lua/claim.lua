-- Takes over entries that have been idle. One that was delivered repeatedly
-- comes alone, so that it cannot take others with it if it kills the process.
-- KEYS   1 the stream
-- ARGV   group   consumer   least idle time in ms   count
--        deliveries after which an entry comes alone
-- Reply  "ok", then for each entry a list of its ID, its fields and values, and its deliveries
local stream, group, consumer, idle, most, suspect = KEYS[1], arg(), arg(), arg(), arg(), tonumber(arg())
local due, deliveries, count = redis.call('XPENDING', stream, group, 'IDLE', idle, '-', '+', most) or {}, {}, 0
for i, entry in ipairs(due) do
  if i > 1 and (entry[4] >= suspect or due[1][4] >= suspect) then break end
  deliveries[entry[1]], count = entry[4] + 1, i
end
local reply = {'ok'}
if count == 0 then return reply end
for _, entry in ipairs(redis.call('XAUTOCLAIM', stream, group, consumer, idle, due[1][1], 'COUNT', count)[2]) do
  reply[#reply + 1] = {entry[1], entry[2], deliveries[entry[1]] or 2}
end
return reply
