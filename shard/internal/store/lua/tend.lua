-- A competing consumer's heartbeat. It also removes consumers that have left
-- and hold nothing, forgets them after a day, and looks for lost entries.
-- KEYS   1 meta   2 the plain stream   3 inbox   4 progress
--        5 consumers: name -> deadline in ms   6 their counts   7 their receipts
-- ARGV   topic id   group   consumer   ms to count as live, or 0 to leave
--        idle ms after which someone else's consumer has left
-- Reply  "ok" and the number of entries found lost | "lost" | "deleted"
local meta, plain, inbox, progress, consumers, counts, receipts = unpack(KEYS)
local id, group, consumer, ttl, patience = arg(), arg(), arg(), arg(), tonumber(arg())
if redis.call('HGET', meta, 'id') ~= id then
  -- A read checks no id, so the consumer may hold entries of the topic that
  -- took this one's place. That one's members must not take it for a stranger.
  if redis.call('EXISTS', meta) == 1 then redis.call('HSETNX', consumers, consumer, int(micros() / 1000)) end
  return {'lost'}
end
local own
for _, flat in ipairs(redis.call('EXISTS', plain) == 1 and redis.call('XINFO', 'GROUPS', plain) or {}) do
  local info = to_map(flat)
  if info.name == group then own = info end
end
if not own or redis.call('EXISTS', progress) == 0 then return {'deleted'} end

allow_when_full(progress)
local now = math.floor(micros() / 1000)
redis.call('HSET', consumers, consumer, int(now + ttl))
local deadlines, present = to_map(redis.call('HGETALL', consumers)), {}
for _, stream in ipairs({plain, inbox}) do
  for _, flat in ipairs(redis.call('XINFO', 'CONSUMERS', stream, group)) do
    local info = to_map(flat)
    local deadline = tonumber(deadlines[info.name]) or now + patience - (info.idle or 0)
    if deadline <= now and info.pending == 0 then
      redis.call('XGROUP', 'DELCONSUMER', stream, group, info.name)
    else
      present[info.name] = true
    end
  end
end
for name, deadline in pairs(deadlines) do
  if not present[name] and deadline + 86400000 < now then
    for _, hash in ipairs({consumers, counts, receipts}) do redis.call('HDEL', hash, name) end
  end
end
return {'ok', int(audit(plain, progress, own['last-delivered-id'], own.pending, true))}
