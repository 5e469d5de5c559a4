-- KEYS   1 the roster
-- Reply  the live members' entries
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local live = {}
for _, value in ipairs(redis.call('HVALS', KEYS[1])) do
  local deadline, entry = string.match(value, '^(%d+) (.*)$')
  if tonumber(deadline) > now then live[#live + 1] = entry end
end
return live
