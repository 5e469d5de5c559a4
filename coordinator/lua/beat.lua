-- Lists a member as live, or takes it off the roster, and drops those whose
-- time is up. Any change is announced on the channel named as the roster.
--
-- KEYS   1 the roster: member ID -> "<deadline in ms> <entry>"
-- ARGV   1 member ID   2 its entry, or "" to leave   3 TTL in ms
-- Reply  the live members' entries
local roster, id, entry = KEYS[1], ARGV[1], ARGV[2]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- A full server lets a script go on once it has written, even nothing.
redis.call('HDEL', roster, '')

local live, before, changed = {}, '', false
local fields = redis.call('HGETALL', roster)
for i = 1, #fields, 2 do
  local deadline, listed = string.match(fields[i + 1], '^(%d+) (.*)$')
  if fields[i] == id then
    before = listed
  elseif tonumber(deadline) > now then
    live[#live + 1] = listed
  else
    redis.call('HDEL', roster, fields[i])
    changed = true
  end
end

if entry == '' then
  redis.call('HDEL', roster, id)
else
  redis.call('HSET', roster, id, string.format('%.0f ', now + ARGV[3]) .. entry)
  live[#live + 1] = entry
end
if changed or before ~= entry or entry == '' then
  -- Without the right to publish, members still notice at their next heartbeat.
  redis.pcall('PUBLISH', roster, '')
end
return live
