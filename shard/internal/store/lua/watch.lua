-- Starts the silence of a new topic, and notes where its plain stream ends.
-- KEYS   1 meta   2 the plain stream, unless it is an output
-- ARGV   topic id
-- Reply  "ok" | "lost"
--#include plain
--#include fed_plain
local id, watched = unpack(redis.call('HMGET', KEYS[1], 'id', 'watched'))
if id ~= arg() then return {'lost'} end
if not watched then try_note(KEYS[1], 'watched', int(micros())) end
if KEYS[2] then plain_fed(KEYS[1], (select(3, stream_size(KEYS[2])))) end
return {'ok'}
