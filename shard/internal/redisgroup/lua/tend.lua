-- A competing consumer's heartbeat. It also removes consumers that have left
-- and hold nothing, forgets them after a day, joins the acked ranges, notes
-- when the last entry came, and looks for lost entries.
-- KEYS   1 head   2 the plain stream   3 inbox   4 progress
--        5 consumers: name -> deadline in ms   6 their counts   7 their receipts   8 acked
-- ARGV   the head's field for the group   its value   group   consumer   ms to count as live, or 0 to leave
--        idle ms after which someone else's consumer has left
-- Reply  "ok", the number of entries found lost, and the names of consumers
--        that are not ticklane's | "stale" | "deleted"
--#include plain
--#include fed_plain
local head, plain, inbox, progress, consumers, counts, receipts, acked = unpack(KEYS)
local field, identity, group, consumer, ttl, patience = arg(), arg(), arg(), arg(), arg(), tonumber(arg())
local found = redis.call('HGET', head, field)
if found ~= identity then
  -- A read checks nothing, so the consumer may hold entries of the group that
  -- took this one's place. That one's members must not take it for a stranger.
  if found then redis.pcall('HSETNX', consumers, consumer, int(micros() / 1000)) end
  return {'stale'}
end
if redis.call('EXISTS', progress) == 0 then return {'stale'} end
local own = redis_group(plain, group)
if not own then return {'deleted'} end

allow_when_full(progress)
local now = math.floor(micros() / 1000)
redis.call('HSET', consumers, consumer, int(now + ttl))
local deadlines, present, reply = to_map(redis.call('HGETALL', consumers)), {}, {'ok', '0'}
for _, stream in ipairs({plain, inbox}) do
  for _, flat in ipairs(redis.call('XINFO', 'CONSUMERS', stream, group)) do
    local info = to_map(flat)
    local deadline = tonumber(deadlines[info.name]) or now + patience - (info.idle or 0)
    if deadline <= now and info.pending == 0 then
      redis.call('XGROUP', 'DELCONSUMER', stream, group, info.name)
    else
      present[info.name] = true
      if not deadlines[info.name] then reply[#reply + 1] = info.name end
    end
  end
end
for name, deadline in pairs(deadlines) do
  if not present[name] and deadline + 86400000 < now then
    for _, hash in ipairs({consumers, counts, receipts}) do redis.call('HDEL', hash, name) end
  end
end

local before = own.pending > 0 and '(' .. sortable(redis.call('XPENDING', plain, group)[2]) or '+'
local first = redis.call('ZRANGE', acked, '-', before, 'BYLEX', 'LIMIT', 0, 2)
if first[2] then
  local last = redis.call('ZRANGE', acked, before, '-', 'BYLEX', 'REV', 'LIMIT', 0, 1)[1]
  local joined = string.match(last, '.* ') .. string.match(first[1], ' (.*)')
  redis.call('ZADD', acked, 0, joined)
  redis.call('ZREMRANGEBYLEX', acked, '-', '(' .. joined)
  if joined ~= last then redis.call('ZREMRANGEBYLEX', acked, '[' .. last, '[' .. last) end
end

-- Trimming a plain stream leaves no gap to see, so entries are counted: each is
-- settled, pending, after the cursor, or lost. While the group is behind, that
-- is a lower bound. Another program may have acknowledged what is missing.
local added, length, last_id = stream_size(plain)
local behind = redis.call('XRANGE', plain, '(' .. own['last-delivered-id'], '+', 'COUNT', 1)[1]
local due = added - own.pending - (behind and length or 0)
local lost = due - (redis.call('HGET', progress, 'settled') or due)
if lost > 0 then
  reply[2] = int(math.min(lost, added - length))
  redis.call('HSET', progress, 'settled', int(due))
  redis.call('HINCRBY', progress, 'lost', reply[2])
end
plain_fed(head, last_id)
return reply
