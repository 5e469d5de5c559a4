-- Creates a competing group's Redis groups unless they exist, also on a full
-- server. If the plain stream was begun anew, so is the count of its entries.
-- KEYS   1 the plain stream   2 inbox   3 progress   4 acked
-- ARGV   group   the last entry before its start   how many lie before that, or "" until they are counted
-- Reply  "ok", and unless the entries are counted: those added less those
--        pending, the length, the last ID and the group's cursor
--#include plain
local plain, inbox, progress, acked = unpack(KEYS)
local group, start, settled = arg(), arg(), arg()
local added, length, last = stream_size(plain)
allow_when_full(progress)
if not redis_group(inbox, group) then redis.call('XGROUP', 'CREATE', inbox, group, '0-0', 'MKSTREAM') end
if not redis_group(plain, group) then
  if redis.call('HDEL', progress, 'settled') == 1 and sortable(last) < sortable(start) then start = '0-0' end
  if redis.call('ZRANGE', acked, '(' .. sortable(last) .. '~', '+', 'BYLEX', 'LIMIT', 0, 1)[1] then redis.call('UNLINK', acked) end
  redis.call('XGROUP', 'CREATE', plain, group, start, 'MKSTREAM')
end
if settled ~= '' then redis.call('HSETNX', progress, 'settled', settled) end
if redis.call('HEXISTS', progress, 'settled') == 1 then return {'ok'} end
local info = redis_group(plain, group)
return {'ok', int(added - info.pending), int(length), last, info['last-delivered-id']}
