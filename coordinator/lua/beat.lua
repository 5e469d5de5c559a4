-- Lists a member as live and drops those whose time is up. Any change is
-- announced on the channel named as the roster.
--
-- KEYS   1 the roster: member ID -> "<deadline in ms> <entry>"
-- ARGV   1 member ID   2 its entry   3 TTL in ms
-- Reply  1 "1" if the member was listed before, else "0"
--        2 for each entry "1" if its member is subscribed on this server, else
--          "0"; or "" if that cannot be told
--        3... the live members' entries, the caller's first
local roster, id, entry = KEYS[1], ARGV[1], ARGV[2]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local reply, channels = {'0', '', entry}, {roster .. ':' .. id}
local before, dropped = nil, false
local fields = redis.call('HGETALL', roster)
for i = 1, #fields, 2 do
  local deadline, listed = string.match(fields[i + 1], '^(%d+) (.*)$')
  if fields[i] == id then
    reply[1], before = '1', listed
  elseif tonumber(deadline) > now then
    reply[#reply + 1] = listed
    channels[#channels + 1] = roster .. ':' .. fields[i]
  else
    redis.call('HDEL', roster, fields[i])
    dropped = true
  end
end
local listing = string.format('%.0f ', now + ARGV[3]) .. entry
if type(redis.pcall('HSET', roster, id, listing)) ~= 'number' then
  redis.call('HDEL', roster, '') -- A full server lets a script go on once it has written, even nothing.
  redis.call('HSET', roster, id, listing)
end

-- Pub/Sub only makes members react sooner, so it may be denied or missing.
if dropped or before ~= entry then redis.pcall('PUBLISH', roster, '') end
if #channels <= 4000 then -- unpack has a limit
  local counts, marks = redis.pcall('PUBSUB', 'NUMSUB', unpack(channels)) or {}, {}
  for i = 2, #counts, 2 do marks[i / 2] = counts[i] > 0 and '1' or '0' end
  reply[2] = table.concat(marks)
end
return reply
