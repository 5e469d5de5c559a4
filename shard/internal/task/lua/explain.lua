-- Notes why a shard, the router or a competing group stands still, if any lease is still the caller's.
-- KEYS   1 leases   2 progress
-- ARGV   shard   token   the field   the reason, or ""
-- Reply  "ok" | "fenced"
--#include lease
if (token_of(redis.call('HGET', KEYS[1], arg())) or '') ~= arg() then return {'fenced'} end
if redis.call('EXISTS', KEYS[2]) == 1 then
  allow_when_full(KEYS[2])
  redis.call('HSET', KEYS[2], arg(), arg())
end
return {'ok'}
