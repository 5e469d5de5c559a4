-- KEYS   1 the lease
-- Reply  member ID, name and epoch; the first two are "" unless it is held
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local member, name, deadline, epoch = unpack(redis.call('HMGET', KEYS[1], 'member', 'name', 'deadline', 'epoch'))
if not member or tonumber(deadline) <= now then member, name = '', '' end
return {member, name, epoch or '0'}
