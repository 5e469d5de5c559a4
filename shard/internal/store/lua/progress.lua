-- Describes a group's place in a shard.
-- KEYS   1-3 the log   4 progress   5 parked   6 dead   7 inbox   8 due
-- ARGV   topic id   group   "1" to find the age of the first unread frame
--        "1" to find when a frame was last published
-- Reply  "ok", then names and values: those of progress, and some more | "lost"
--#include log
--#include seek
--#include fed
local log, group = open_log(1, arg()), arg()
if not log then return {'lost'} end
local bytes, count = string.match(redis.call('HGET', log.cursors, group) or '0 0', '(%d+) (%d+)')
local first = arg() == '1' and entry_after(log, tonumber(bytes))
local fed = arg() == '1' and log_fed(log) or '0'
local due = redis.call('ZRANGE', KEYS[8], 0, 0, 'WITHSCORES')[2]
return {
  'ok', 'due', due and int(due) or '', 'unread', int(log.count - count), 'now', int(micros()), 'first', int(first and first.time or 0),
  'parked', int(redis.call('HLEN', KEYS[5])), 'dead', int(redis.call('XLEN', KEYS[6])),
  'fed', fed, 'inbox', int(redis.call('XLEN', KEYS[7])), unpack(redis.call('HGETALL', KEYS[4])),
}
