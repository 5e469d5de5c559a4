-- Describes an ordered group's place in the shards of a slot, at one moment. A shard costs a command only where it has something to show.
-- KEYS   1 head   2 the generation's progress   3 the task's   4 parked   5 requests   6 the index of the dead
--        then for each shard its stream and its index of timers
-- ARGV   the generation's stamp   the first shard   the group's start in µs   "1" to find the age of the first unread frame
--        the first hash of each shard and of the next, in hex
-- Reply  "ok", the time in µs, when a frame was last published, how many dead letters were evicted, the fields of
--        the generation's progress, and for each shard a list: unread records, the time of the first one's frame,
--        parked records, requests, dead letters, when the first timer is due or "", read records, and that one's extensions
--#include seek
local stamp, first, start, ages = arg(), tonumber(arg()), tonumber(arg()), arg() == '1'
local flat = redis.call('HGETALL', KEYS[2])
local head, progress = to_map(redis.call('HGETALL', KEYS[1])), to_map(flat)
local reply = {'ok', int(micros()), head.fed or '0', redis.call('HGET', KEYS[3], 'dead_evicted') or '0', flat}
local any = {}
for k = 4, 6 do any[k] = redis.call('ZCARD', KEYS[k]) > 0 end

-- Returns the extensions of a frame's first record.
local function first_extensions(frame)
  local i = 18
  local function uvarint()
    local byte = string.byte(frame, i) or 0
    i = i + 1
    return byte < 128 and byte or byte - 128 + 128 * uvarint()
  end
  local head = uvarint()
  i = i + math.floor(head / 2)
  local value = uvarint()
  i = i + value
  local size = head % 2 * uvarint()
  return string.sub(frame, i, i + size - 1)
end

for i = 0, (#KEYS - 6) / 2 - 1 do
  local shard, from, to = int(first + i), ARGV[at + i + 1], ARGV[at + i + 2]
  local name, last = stamp .. '.' .. shard, #to > 8 and '+' or '(' .. to
  local s = describe(KEYS[7 + 2 * i], head[name], head[name .. ':trimmed'])
  local bytes, count = string.match(progress[shard .. ':at'] or position(seek(s, start)), '^(%d+)-(%d+)')
  local oldest = ages and s.last.bytes > bytes + 0 and entry_after(s, bytes + 0)
  local timers = string.match(progress[shard .. ':counts'] or '0', '^%S+') + (progress[shard .. ':timers'] or 0)
  reply[#reply + 1] = {
    int(s.last.count - count), int(oldest and oldest.time or 0),
    any[4] and redis.call('ZLEXCOUNT', KEYS[4], '(' .. from, last) or 0,
    any[5] and redis.call('ZLEXCOUNT', KEYS[5], '(' .. from, last) or 0,
    any[6] and redis.call('ZCOUNT', KEYS[6], int(tonumber(from, 16)), #to > 8 and '+inf' or '(' .. int(tonumber(to, 16))) or 0,
    timers > 0 and redis.call('ZRANGE', KEYS[8 + 2 * i], 0, 0, 'WITHSCORES')[2] or '',
    count, oldest and first_extensions(oldest.frame) or '',
  }
end
return reply
