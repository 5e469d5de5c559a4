-- Sets how long a consumer's pending entries count as idle: 0 keeps them its
-- own, and more brings nearer the time when any consumer may claim them.
-- KEYS   1 the stream
-- ARGV   group   consumer   idle time in ms   how many deliveries are not to count   list of IDs, in order
-- Reply  "ok"
--#include plain
local stream, group, consumer, idle, uncounted = KEYS[1], arg(), arg(), arg(), arg()
each_pending(stream, group, consumer, list(), function(id, deliveries)
  redis.call('XCLAIM', stream, group, consumer, 0, id, 'IDLE', idle, 'RETRYCOUNT', math.max(0, deliveries - uncounted), 'JUSTID')
end)
return {'ok'}
