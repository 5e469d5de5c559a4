-- Does what an operator wants for a dead letter, unless someone else just has.
-- KEYS   1 dead   2 the task's progress   3 an inbox, or else 3 requests   4 the index of the dead   5 news
-- ARGV   its ID in the dead-letter stream, or "" if it is held   a request, or ""   the request's letter   its key's hash in hex
-- Reply  "ok"
--#include news
local dead, progress, requests, index, news = unpack(KEYS)
local entry, request, letter, hash = arg(), arg(), arg(), arg()
allow_when_full(progress)
if entry ~= '' then
  local stored = redis.call('XRANGE', dead, entry, entry)[1]
  if not stored then return {'ok'} end
  redis.call('XDEL', dead, entry)
  redis.call('HINCRBY', progress, 'dead_removed', #stored[2][2])
end
if index then redis.call('ZREM', index, entry) end
if request == '' then return {'ok'} end
if index then
  local time = redis.call('TIME') -- which keeps a number that a failover has taken back from meaning two requests
  local id = string.format('%08x%08x%016x', time[1] + 0, time[2] + 0, redis.call('HINCRBY', progress, 'requests', 1))
  redis.call('ZADD', requests, 0, hash .. id .. request .. ' ' .. letter)
  tell(news)
else
  redis.call('XADD', requests, '*', request, letter)
end
return {'ok'}
