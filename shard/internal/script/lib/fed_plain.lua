-- Writes a field of the topic's head if the user and the server allow it. Looking must not fail for that.
local function try_note(head, field, value)
  if redis.call('EXISTS', head) == 0 or denied('HSET', head, field, value) or denied('HDEL', head, '') then return end
  redis.pcall('HDEL', head, '') -- as in allow_when_full
  redis.pcall('HSET', head, field, value)
end

-- Returns when the plain stream's last entry was added, in µs, or 0. Redis keeps no
-- such time, and an ID need not be one. So "plain_fed" in the head has the last ID that
-- was seen, when it first was, and the answer. A new ID is believed if it is a time
-- since then. Any other counts from known_at, when the router had it, or from now.
local function plain_fed(head, last, known_at)
  local note = redis.call('HGET', head, 'plain_fed')
  local seen, seen_at, fed = string.match(note or '0-0 1000000000000000 0', '(%S+) (%d+) (%d+)')
  if note and last == seen then return fed end
  local now, earliest = micros(), tonumber(seen_at)
  if last ~= '0-0' then
    local latest = known_at and known_at >= earliest and known_at or now
    local time = string.match(last, '%d+') * 1000
    fed = int(time > earliest - 1000 and time <= latest and time or latest)
  end
  try_note(head, 'plain_fed', last .. ' ' .. int(now) .. ' ' .. fed)
  return fed
end
