-- Moves an ordered group's checkpoints in a slot back to a time.
-- KEYS   1 meta   2 head   3 leases   4 progress   5 parked   6 seen   7 states   8 rows   9 timers
--        then for each shard its stream and its index of timers
-- ARGV   the version of meta   the generation's stamp   the first shard   time in µs   the group's start
--        "1" to keep the states   "1" to do it, and not only to look   a random token
-- Reply  "ok" and how many records are to be handled again | "stale" | "resharding"
--#include lease
--#include seek
local head, leases, progress, parked = unpack(KEYS, 2, 5)
if redis.call('HGET', KEYS[1], 'version') ~= arg() then return {'stale'} end
local stamp, first, time, start, keep, apply, token = arg(), tonumber(arg()), tonumber(arg()), tonumber(arg()), arg() == '1', arg() == '1', arg()
if redis.call('HEXISTS', progress, 'finished') == 1 then return {'resharding'} end
if apply then allow_when_full(progress) end

-- The records from these IDs on are read again. An upgraded record's major part is its shard's own.
local again, again_from = 0, {}
local function rewind(shard, stream, index)
  local s = open_stream(head, stamp .. '.' .. shard, stream)
  local to, counts = seek(s, time), redis.call('HGET', progress, shard .. ':counts')
  local checkpoint = redis.call('HGET', progress, shard .. ':at') or position(seek(s, start))
  local records = string.match(checkpoint, '%-(%d+)') - to.count
  again = again + math.max(0, records)
  if not apply then return end
  local entry = entry_after(s, to.bytes)
  if entry and entry.major < 1e9 then again_from[entry.major] = entry.minor - entry.stop.count + entry.start.count + 1 end
  oust(leases, shard, token)
  redis.call('HSET', progress, shard .. ':at', records > 0 and position(to) or checkpoint, shard .. ':receipt', token .. ':0')
  if counts then -- what is held is counted anew
    local timers, kept, refused, committed = string.match(counts, '^(%S+)( %S+ %S+ %S+) %S+ %S+( %S+).*( %S+)')
    redis.call('HSET', progress, shard .. ':counts', (keep and timers or '0') .. kept .. ' 0 0' .. refused .. ' 0 0 0' .. committed)
  end
  if not keep then
    redis.call('UNLINK', index)
    redis.call('HDEL', progress, shard .. ':timers')
  end
  for _, name in ipairs(redis.call('ZRANGE', index, int(2 ^ 53), '+inf', 'BYSCORE')) do
    redis.call('ZADD', index, int(micros()), name) -- it had parked records, and may no longer
  end
end
for k = 10, #KEYS, 2 do rewind(int(first + (k - 10) / 2), KEYS[k], KEYS[k + 1]) end
if not apply then return {'ok', int(again)} end

local function hex(text) return tonumber(string.sub(text, 1, 8), 16) * 2 ^ 32 + tonumber(string.sub(text, 9, 16), 16) end
local from = '-'
repeat
  local page = redis.call('ZRANGE', parked, from, '+', 'BYLEX', 'LIMIT', 0, 100)
  for _, member in ipairs(page) do
    local major, minor = hex(string.sub(member, 9, 24)), hex(string.sub(member, 25, 40))
    if major == 0 and not keep or major >= math.max(time, 1e9) or minor >= (again_from[major] or 1 / 0) then redis.call('ZREM', parked, member) end
    from = '(' .. string.sub(member, 1, 40) .. '~'
  end
until #page < 100
redis.call('ZREMRANGEBYSCORE', KEYS[6], int(math.floor(time / 1000)), '+inf')
if not keep then redis.call('UNLINK', unpack(KEYS, 7, 9)) end
return {'ok', int(again)}
