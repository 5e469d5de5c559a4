-- Sets fields of a topic or of one of its logs, also on a full server.
-- KEYS   1 meta, or a log's head
-- ARGV   topic id   fields and values
-- Reply  "ok" | "lost"
if redis.call('HGET', KEYS[1], 'id') ~= arg() then return {'lost'} end
allow_when_full(KEYS[1])
redis.call('HSET', KEYS[1], unpack(ARGV, 2))
return {'ok'}
