-- Writes a hash unless it exists, so the first of several creators wins.
-- KEYS   1 the hash
-- ARGV   its fields and values
-- Reply  "ok", then the fields and values that it has
if redis.call('EXISTS', KEYS[1]) == 0 then
  allow_when_full(KEYS[1])
  redis.call('HSET', KEYS[1], unpack(ARGV))
end
return {'ok', unpack(redis.call('HGETALL', KEYS[1]))}
