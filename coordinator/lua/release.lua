-- Frees those of some leases that a member holds.
-- KEYS   1 the pool, as in hold.lua; a key of another type is held by nobody
-- ARGV   1 member ID   2 "1" to keep their epochs   3... the shards
-- Reply  0
local leases, held, free = redis.pcall('HMGET', KEYS[1], unpack(ARGV, 3)), {}, {}
for i, lease in ipairs(leases) do
  local member, epoch = string.match(lease or '', '^%S+ (%S+) %d+ (%d+)')
  if member == ARGV[1] then
    held[#held + 1] = ARGV[2 + i]
    free[#free + 1] = ARGV[2 + i]
    free[#free + 1] = '- - 0 ' .. epoch .. ' '
  end
end
if #held > 0 and ARGV[2] == '1' then
  redis.call('HDEL', KEYS[1], '') -- A full server lets a script go on once it has written, even nothing.
  redis.call('HSET', KEYS[1], unpack(free))
elseif #held > 0 then
  redis.call('HDEL', KEYS[1], unpack(held))
end
return 0
