-- Moves an ordered group's checkpoint in a shard back to a time.
-- KEYS   1-3 the log   4 progress   5 lease   6 parked   7 seen   8 due   9.. states, rows and timers
-- ARGV   topic id   group   time in µs   the major part of the shard's record IDs
--        "1" to keep the states   "1" to do it, and not only to look   a random token
-- Reply  "ok", how many records are to be handled again, and "trimmed" if some since that
--        time are gone, or else "within" if an earlier one was there | "lost" | "resharding"
--#include log
--#include seek
--#include oust
local log, group, time, major, keep, apply, token = open_log(1, arg()), arg(), tonumber(arg()), arg(), arg() == '1', arg() == '1', arg()
local progress, parked, seen = KEYS[4], KEYS[6], KEYS[7]
if not log then return {'lost'} end
local cursor = redis.call('HGET', log.cursors, group)
if not cursor or redis.call('HEXISTS', progress, 'finished') == 1 then return {'resharding'} end

local bytes, count = seek(log, time)
local outcome = count == 0 and '' or trimmed_since(log, bytes, time) and 'trimmed' or 'within'
local handled = tonumber(string.match(cursor, ' (%d+)'))
local reply = {'ok', int(math.max(0, handled - count)), outcome}
if not apply then return reply end

allow_when_full(progress)
oust(KEYS[5], token)
redis.call('HSETNX', progress, 'commit', token .. ':0') -- which refuses a late copy
if count < handled then redis.call('HSET', log.cursors, group, int(bytes) .. ' ' .. int(count) .. ' ') end
for _, id in ipairs(redis.call('HKEYS', parked)) do
  local of, number = string.match(id, '(%d+)-(%d+)')
  if of == major and tonumber(number) > count or of == '0' and not keep then redis.call('HDEL', parked, id) end
end
redis.call('HDEL', progress, 'held_keys', 'held_records')
redis.call('ZREMRANGEBYSCORE', seen, int(math.floor(time / 1000)), '+inf')
if not keep then
  redis.call('UNLINK', unpack(KEYS, 8))
  redis.call('HDEL', progress, 'timers')
end
for _, key in ipairs(redis.call('ZRANGE', KEYS[8], int(2 ^ 53), '+inf', 'BYSCORE')) do
  redis.call('ZADD', KEYS[8], int(micros()), key) -- it had parked records, and may no longer
end
return reply
