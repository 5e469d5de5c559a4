-- Describes the place of the router or a competing group in the plain stream.
-- KEYS   1 head   2 the plain stream   3 progress   4 dead   5 inbox   6 the router's progress
-- ARGV   competing group, or ""   "1" to find when an entry was last added
-- Reply  "ok", then names and values: those of progress, and some more
--#include plain
--#include fed_plain
local group = arg()
local added, length, last = stream_size(KEYS[2])
local settled, cursor = unpack(redis.call('HMGET', KEYS[3], 'settled', 'cursor'))
local info = group ~= '' and redis_group(KEYS[2], group)
local pending = info and info.pending or 0
if info then
  cursor = info['last-delivered-id']
elseif group ~= '' or cursor and sortable(last) < sortable(cursor) then -- the stream was begun anew
  settled, cursor = nil, nil
end
local first = redis.call('XRANGE', KEYS[2], '(' .. (cursor or '0-0'), '+', 'COUNT', 1)[1]
local oldest = pending > 0 and redis.call('XPENDING', KEYS[2], group)[2] or first and first[1]
local unread = math.max(settled and added - settled or length, pending + (first and 1 or 0))
local request = redis.call('XRANGE', KEYS[5], '-', '+', 'COUNT', 1)[1]
local fed = '0'
if arg() == '1' then
  local routed, routed_at = unpack(redis.call('HMGET', KEYS[6], 'cursor', 'routed_at'))
  fed = plain_fed(KEYS[1], last, routed == last and routed_at and tonumber(routed_at))
end
return {
  'ok', 'unread', int(unread), 'now', int(micros()), 'oldest', oldest or '',
  'pending', int(pending), 'dead', int(redis.call('XLEN', KEYS[4])),
  'fed', fed, 'inbox', int(redis.call('XLEN', KEYS[5])), 'inbox_first', request and request[1] or '',
  unpack(redis.call('HGETALL', KEYS[3])),
}
