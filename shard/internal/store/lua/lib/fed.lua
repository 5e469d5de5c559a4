-- Returns when a frame was last published to a log, in µs, or 0. That is its last
-- frame's time, unless "fed" in the head has another for a log of this size.
local function log_fed(log)
  local fed, trimmed = unpack(redis.call('HMGET', log.head, 'fed', 'last_trimmed'))
  local bytes, time = string.match(fed or '0 0', '(%d+) (%d+)')
  if tonumber(bytes) == log.bytes then return time end
  local id = int(log.bytes) .. '-' .. int(log.count)
  local last = redis.call('XRANGE', log.stream, id, id)[1]
  if last then return to_map(last[2]).t or time end
  local trimmed_bytes, trimmed_time = string.match(trimmed or '0 0', '(%d+) (%d+)')
  return tonumber(trimmed_bytes) > tonumber(bytes) and trimmed_time or time
end
