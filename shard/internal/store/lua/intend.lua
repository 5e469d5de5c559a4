-- Records the layout of the next generation, unless a reshard is in hand.
-- KEYS   1 meta
-- ARGV   topic id   open generation   its number of shards   next generation   its tags
-- Reply  "ok" | "lost" | "resharding"
local id, open, shards, generation, tags = arg(), arg(), arg(), arg(), arg()
local meta = to_map(redis.call('HGETALL', KEYS[1]))
if meta.id ~= id then return {'lost'} end
if meta['tags:' .. generation] == tags then return {'ok'} end
if meta.generation ~= open then return {'resharding'} end
for field in pairs(meta) do
  if tonumber(string.match(field, '^tags:(%d+)') or 0) > tonumber(open) then return {'resharding'} end
end
redis.call('HSET', KEYS[1], 'tags:' .. generation, tags, 'had:' .. shards, '')
return {'ok'}
