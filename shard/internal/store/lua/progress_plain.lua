-- Describes the place of the router or a competing group in the plain stream.
-- KEYS   1 meta   2 the plain stream   3 progress   4 dead   5 inbox
-- ARGV   topic id   competing group, or ""
-- Reply  as for a shard
if redis.call('HGET', KEYS[1], 'id') ~= arg() then return {'lost'} end
local group = arg()
local added, length = stream_size(KEYS[2])
local settled, cursor = unpack(redis.call('HMGET', KEYS[3], 'settled', 'cursor'))
local pending, oldest = 0, nil
if group ~= '' and added > 0 then
  for _, flat in ipairs(redis.call('XINFO', 'GROUPS', KEYS[2])) do
    local info = to_map(flat)
    if info.name == group then cursor, pending = info['last-delivered-id'], info.pending end
  end
  oldest = pending > 0 and redis.call('XPENDING', KEYS[2], group)[2]
end
local first = redis.call('XRANGE', KEYS[2], '(' .. (cursor or '0-0'), '+', 'COUNT', 1)[1]
oldest = oldest or first and first[1]
local unread = math.max(settled and added - settled or length, pending + (first and 1 or 0))
return {
  'ok', 'unread', int(unread), 'age', int(oldest and micros() - string.match(oldest, '^%d+') * 1000 or 0),
  'pending', int(pending), 'dead', int(redis.call('XLEN', KEYS[4])),
  'inbox', int(redis.call('XLEN', KEYS[5])), unpack(redis.call('HGETALL', KEYS[3])),
}
