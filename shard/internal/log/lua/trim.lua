-- Drops frames that every group has handled from some streams of a generation.
-- KEYS   1 meta   2 head   3.. those in ARGV
-- ARGV   the version of meta   a list of the keys of the progress of the groups in that generation
--        the time before which frames are to go   for each stream its name, key, shard, and the bytes that are to go at least
-- Reply  "ok" | "stale"
--#include seek
local head = KEYS[2]
if redis.call('HGET', KEYS[1], 'version') ~= arg() then return {'stale'} end
local groups, before = list(), tonumber(arg())
local used, count, id, time = unpack(redis.call('HMGET', head, 'used', 'trimmed', 'trimmed_id', 'trimmed_time'))
local major, minor = string.match(id or '0-0', '(%d+)-(%d+)')
used, count, time, major, minor = tonumber(used) or 0, tonumber(count) or 0, tonumber(time) or 0, tonumber(major), tonumber(minor)
local why = denied('XTRIM', head, 'MINID', 0) or denied('HSET', head, 'f', '')
if why then return redis.error_reply('ERR ' .. why) end

allow_when_full(head)
while at < #ARGV do
  local name = arg()
  local s, shard, least = open_stream(head, name, key()), arg(), tonumber(arg())
  local handled = s.last.bytes
  for i = groups.first, groups.last do
    handled = math.min(handled, tonumber(string.match(redis.call('HGET', KEYS[ARGV[i] + 0], shard .. ':at') or '0', '^%d+')))
  end
  -- Another client may have removed what was to be the last.
  local function last_of(bytes)
    return bytes > s.first.bytes and (entry_after(s, bytes - 1) or {stop = s.last, time = s.time, major = s.time, minor = 2 ^ 40})
  end
  local last, aged = last_of(handled), 1 / 0
  if not last or last.time >= before or handled == s.last.bytes then aged = seek(s, before).bytes end
  if math.max(aged, least) < handled then last = last_of(math.max(aged, least)) end
  if last and last.stop.bytes <= handled then
    redis.call('XTRIM', s.key, 'MINID', int(last.stop.bytes + 1) .. '-0')
    used, count, time = used - last.stop.bytes + s.first.bytes, count + last.stop.count - s.first.count, math.max(time, last.time)
    if last.major > major or last.major == major and last.minor > minor then major, minor = last.major, last.minor end
    s.first, s.trimmed_time = last.stop, last.time
  end
  local oldest = s.first.bytes >= aged and math.max(before, s.trimmed_time) or s.trimmed_time
  redis.call('HSET', head, name .. ':trimmed', position(s.first) .. ' ' .. int(s.trimmed_time) .. ' ' .. int(oldest),
    'used', int(used), 'trimmed', int(count), 'trimmed_id', int(major) .. '-' .. int(minor), 'trimmed_time', int(time))
end
return {'ok'}
