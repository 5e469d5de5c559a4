-- Acquires or renews a lease. A repeat finds its own token and only renews.
-- KEYS   1 the lease
-- ARGV   1 token   2 member ID   3 name   4 TTL in ms   5 "1" to renew only
-- Reply  the epoch; -1 if another member holds it; 0 if there is nothing to renew
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local token, member, deadline, epoch = unpack(redis.call('HMGET', KEYS[1], 'token', 'member', 'deadline', 'epoch'))
if token ~= ARGV[1] then
  if token and member ~= ARGV[2] and tonumber(deadline) > now then return -1 end
  if ARGV[5] == '1' then return 0 end
  epoch = (epoch or 0) + 1
end
redis.call('HDEL', KEYS[1], '') -- lets a full server write
redis.call('HSET', KEYS[1], 'token', ARGV[1], 'member', ARGV[2], 'name', ARGV[3],
  'epoch', epoch, 'deadline', string.format('%.0f', now + ARGV[4]))
return tonumber(epoch)
