-- Opens the next generation, unless that is done.
-- KEYS   1 meta
-- ARGV   topic id   sealed generation   next generation
--        when a frame was last published to any that is sealed, in µs
-- Reply  "ok" | "lost"
local id, open = unpack(redis.call('HMGET', KEYS[1], 'id', 'generation'))
if id ~= arg() then return {'lost'} end
allow_when_full(KEYS[1])
if open == arg() then redis.call('HSET', KEYS[1], 'generation', arg(), 'sealed_fed', arg()) end
return {'ok'}
