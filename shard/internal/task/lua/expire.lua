-- Removes about so many idempotency keys that were first seen before a time.
-- KEYS   1 seen
-- ARGV   that time in ms   how many
-- Reply  "ok", and "1" if there may be more
local seen, horizon, most = KEYS[1], arg(), arg()
local beyond = redis.call('ZRANGE', seen, '-inf', '(' .. horizon, 'BYSCORE', 'LIMIT', most, 1, 'WITHSCORES')[2]
redis.call('ZREMRANGEBYSCORE', seen, '-inf', beyond or '(' .. horizon)
return {'ok', beyond and '1' or '0'}
