-- Declares that no group needs the oldest generation, so that a new one starts after it.
-- KEYS   1 meta   2 groups
-- ARGV   topic id   generation   the one after it   "1" if it has no records   how many it has had
-- Reply  "ok" | "lost" | "resharding" if it is needed
local id, generation, after, unneeded = arg(), tonumber(arg()), arg(), arg() == '1'
local meta = redis.call('HMGET', KEYS[1], 'id', 'oldest')
if meta[1] ~= id then return {'lost'} end
if tonumber(meta[2]) > generation then return {'ok'} end
for _, entry in pairs(to_map(redis.call('HGETALL', KEYS[2]))) do
  local at = string.match(entry, '^ordered (%d+)')
  if at and tonumber(at) <= generation then return {'resharding'} end
  unneeded = unneeded or at
end
if not unneeded or tonumber(meta[2]) < generation then return {'resharding'} end
allow_when_full(KEYS[1])
redis.call('HSET', KEYS[1], 'oldest', after)
local had = arg()
if had ~= '0' then redis.call('HSET', KEYS[1], 'retired', int(generation) .. ' ' .. had) end
return {'ok'}
