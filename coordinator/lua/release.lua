-- Frees a lease if this member holds it. The epoch stays.
-- KEYS   1 the lease
-- ARGV   1 member ID
if redis.call('HGET', KEYS[1], 'member') ~= ARGV[1] then return 0 end
return redis.call('HDEL', KEYS[1], 'token', 'member', 'name', 'deadline')
