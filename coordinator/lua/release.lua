-- Frees a lease if the given member holds it. The epoch stays.
-- KEYS   1 the lease; a key of another type is held by nobody
-- ARGV   1 member ID
-- Reply  0 if that member did not hold it
if redis.pcall('HGET', KEYS[1], 'member') ~= ARGV[1] then return 0 end
return redis.call('HDEL', KEYS[1], 'token', 'member', 'name', 'deadline')
