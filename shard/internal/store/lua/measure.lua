-- Describes the plain stream, and the router's place in it, at one moment.
-- KEYS   1 meta   2 the plain stream   3 the router's progress
-- ARGV   topic id
-- Reply  "ok", then names and values: those of progress, and some more | "lost"
--#include plain
if redis.call('HGET', KEYS[1], 'id') ~= arg() then return {'lost'} end
local added, length, last = stream_size(KEYS[2])
return {'ok', 'added', int(added), 'length', int(length), 'last', last, 'now', int(micros()), unpack(redis.call('HGETALL', KEYS[3]))}
