-- Makes earlier builds refuse a topic, or appends to one of its shards.
-- KEYS   1 a meta or a head of format 2
local id = redis.call('HGET', KEYS[1], 'id')
if not id then return 0 end
redis.call('HDEL', KEYS[1], 'id')
redis.call('HSET', KEYS[1], 'frozen_id', id)
if redis.call('HEXISTS', KEYS[1], 'format') == 1 then
  local time = redis.call('TIME')
  redis.call('HSET', KEYS[1], 'format', 'being upgraded', 'members_format', 2)
  redis.call('HSETNX', KEYS[1], 'watched', time[1] .. '000000')
end
return 1
