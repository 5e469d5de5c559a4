-- Ends a topic's creation, starts its silence, and notes where its plain stream ends.
-- KEYS   1 meta   2 the plain stream, unless it is an output
-- ARGV   topic id
-- Reply  "ok" | "lost"
--#include plain
--#include fed_plain
if redis.call('HGET', KEYS[1], 'id') ~= arg() then return {'lost'} end
allow_when_full(KEYS[1])
redis.call('HSET', KEYS[1], 'ready', 1, 'watched', redis.call('HGET', KEYS[1], 'watched') or int(micros()))
if KEYS[2] then
  local is_stream, _, _, last = pcall(stream_size, KEYS[2]) -- whoever reads it reports another type
  if is_stream then plain_fed(KEYS[1], last) end
end
return {'ok'}
