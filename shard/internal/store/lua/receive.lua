-- Writes a part of an earlier generation's lane into one that nobody has opened yet.
-- KEYS   1-3 the log   4 progress   5 state   6 parked   7 rows   8 seen   9 dead
-- ARGV   topic id   group   the shard that it comes from
--        a number that rises with each part that is to be written only once, or 0
--        lists of key, state   of ID, letter   of score, row   of score, seen member
--        of dead letters   of counter, increment
-- Reply  "ok" | "lost" | "fenced"
local progress, state, parked, rows, seen, dead = unpack(KEYS, 4, 9)
local log, group, received, number = open_log(1, arg()), arg(), 'received:' .. arg(), tonumber(arg())
if not log then return {'lost'} end
if redis.call('HEXISTS', log.cursors, group) == 0 or redis.call('HEXISTS', progress, 'commit') == 1 then return {'fenced'} end

allow_when_full(progress)
if number > 0 then
  if number <= tonumber(redis.call('HGET', progress, received) or 0) then return {'ok'} end
  redis.call('HSET', progress, received, number)
end
call_with(list(), 'HSET', state)
call_with(list(), 'HSET', parked)
call_with(list(), 'ZADD', rows)
call_with(list(), 'ZADD', seen)
bury(progress, dead, list())
local counters = list()
for i = counters.first, counters.last, 2 do redis.call('HINCRBY', progress, ARGV[i], ARGV[i + 1]) end
return {'ok'}
