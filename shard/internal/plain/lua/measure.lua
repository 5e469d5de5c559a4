-- Describes the plain stream, and the router's place in it, at one moment.
-- KEYS   1 the plain stream   2 the router's progress
-- Reply  "ok", then names and values: those of progress, and some more
--#include plain
local added, length, last = stream_size(KEYS[1])
return {'ok', 'added', int(added), 'length', int(length), 'last', last, 'now', int(micros()), unpack(redis.call('HGETALL', KEYS[2]))}
