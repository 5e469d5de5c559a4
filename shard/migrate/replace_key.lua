-- Replaces a key's state with some of its rows and its timers, unless another upgrade has been quicker.
-- KEYS   1 state   2 rows   3 timers   4 due   5 progress
-- ARGV   key   its state as it was read   the new one   the first and the last bound of the rows to delete
--        all its timers   the time of the first   how many are new   any number of rows
-- Reply  1 if it has, or else 0
local key, was, state, from, to, timers, due, added = unpack(ARGV, 1, 8)
if redis.call('HGET', KEYS[1], key) ~= was then return 0 end

-- A full server refuses only a script's first write, so that must be one which takes memory.
redis.call('HSET', KEYS[1], key, state)
redis.call('ZREMRANGEBYLEX', KEYS[2], from, to)
for i = 9, #ARGV do redis.call('ZADD', KEYS[2], 0, ARGV[i]) end
if timers ~= '' then
  redis.call('HSET', KEYS[3], key, timers)
  redis.call('ZADD', KEYS[4], due, key)
  redis.call('HINCRBY', KEYS[5], 'timers', added)
end
return 1
