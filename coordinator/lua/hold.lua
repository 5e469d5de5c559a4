-- Acquires or renews some leases of a pool. A repeat finds its own token and only renews.
-- KEYS   1 the pool: shard -> "<token> <member ID> <deadline in ms> <epoch> <name>", or "- - 0 <epoch> " if it is free
-- ARGV   1 member ID   2 name   3 TTL in ms   then the shards, then their tokens, then for each "1" to renew only
-- Reply  for each its epoch; -1 if another member holds it; 0 if there is nothing to renew
local pool, id, name, count = KEYS[1], ARGV[1], ARGV[2], (#ARGV - 3) / 3
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local holder = string.format(' %s %.0f ', id, now + ARGV[3])
local reply, held = {}, {}
for i, lease in ipairs(redis.call('HMGET', pool, unpack(ARGV, 4, 3 + count))) do
  local asked = ARGV[3 + count + i]
  local token, member, deadline, epoch = string.match(lease or '- - 0 0', '^(%S+) (%S+) (%d+) (%d+)')
  if token == asked then
    reply[i] = tonumber(epoch)
  elseif member ~= id and tonumber(deadline) > now then
    reply[i] = -1
  else
    reply[i] = ARGV[3 + 2 * count + i] == '1' and 0 or epoch + 1
  end
  if reply[i] > 0 then
    held[#held + 1] = ARGV[3 + i]
    held[#held + 1] = asked .. holder .. reply[i] .. ' ' .. name
  end
end
if #held > 0 and type(redis.pcall('HSET', pool, unpack(held))) ~= 'number' then
  redis.call('HDEL', pool, '') -- A full server lets a script go on once it has written, even nothing.
  redis.call('HSET', pool, unpack(held))
end
return reply
