-- Writes notes beside the marks. A full server takes them, so that their publisher can wait for room.
-- KEYS   1 producers
-- ARGV   fields and values
-- Reply  "ok"
allow_when_full(KEYS[1])
redis.call('HSET', KEYS[1], unpack(ARGV))
return {'ok'}
