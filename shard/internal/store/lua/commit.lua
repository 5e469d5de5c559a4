-- Commits an ordered group's work on a shard. All is checked before anything is written.
-- KEYS   1-3 the log   4 lease   5 parked   6 inbox   7.. as for effects
-- ARGV   topic id   token   number of this commit under the token   group
--        checkpoint   ID and hash of the last entry handled, or "" and ""
--        list of counter, increment   list of field, value for progress
--        list of IDs to unpark   list of ID, letter   list of inbox IDs   effects
-- Reply  "ok" and the time in µs | "lost" | "fenced" | "rewound" | "full" and a group
local lease, parked, inbox, progress = unpack(KEYS, 4, 7)
local log, token, number = open_log(1, arg()), arg(), tonumber(arg())
local group, checkpoint, last_id, last_hash = arg(), arg(), arg(), arg()
local counters, fields, unpark, park, answered = list(), list(), list(), list(), list()
if not log then return {'lost'} end

allow_when_full(progress)
local commit, before = token .. ':' .. int(number), redis.call('HGET', progress, 'commit')
if before == commit then
  redis.call('HSET', progress, 'commit', commit) -- so that a WAIT covers the first
  return {'ok', int(micros())}
end
if redis.call('HGET', lease, 'token') ~= token then
  if before then redis.call('HINCRBY', progress, 'refused', 1) end
  return {'fenced'}
end
if before ~= token .. ':' .. int(number - 1) then return {'rewound'} end
if last_id ~= '' and last_hash ~= log.hash then
  local entry = redis.call('XRANGE', log.stream, last_id, last_id)[1]
  if not entry or to_map(entry[2]).h ~= last_hash then return {'rewound'} end
end
local effects = read_effects(7)
local refusal = refuse_effects(effects)
if refusal then return refusal end

redis.call('HSET', log.cursors, group, checkpoint)
redis.call('HSET', progress, 'commit', commit, unpack(ARGV, fields.first, fields.last))
for i = counters.first, counters.last, 2 do redis.call('HINCRBY', progress, ARGV[i], ARGV[i + 1]) end
call_with(unpark, 'HDEL', parked)
call_with(park, 'HSET', parked)
call_with(answered, 'XDEL', inbox)
write_effects(effects)
return {'ok', int(micros())}
