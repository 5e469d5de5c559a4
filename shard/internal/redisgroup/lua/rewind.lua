-- Moves a competing group back. Its Redis group is made anew, with nothing pending.
-- KEYS   1 the plain stream   2 progress   3 acked   4 seen   5.. states and rows
-- ARGV   group   the last entry before the time   that time in ms
--        "1" to keep the states   "1" to do it, and not only to look
-- Reply  "ok" and the last entry that was delivered | "deleted"
--#include plain
local plain, progress, acked, seen = unpack(KEYS)
local group, after, time, keep, apply = arg(), arg(), arg(), arg() == '1', arg() == '1'
local info = redis_group(plain, group)
if not info then return {'deleted'} end
local delivered = info['last-delivered-id']
if not apply then return {'ok', delivered} end

local pending = info.pending > 0 and redis.call('XPENDING', plain, group)[2]
if pending and sortable(pending) <= sortable(after) then return {'refused', 'entry ' .. pending .. ' from before that time is pending'} end
allow_when_full(progress)
redis.call('XGROUP', 'DESTROY', plain, group)
redis.call('XGROUP', 'CREATE', plain, group, sortable(after) < sortable(delivered) and after or delivered)
redis.call('HDEL', progress, 'settled') -- which the next member counts anew
redis.call('UNLINK', acked)
redis.call('ZREMRANGEBYSCORE', seen, time, '+inf')
if not keep then redis.call('UNLINK', unpack(KEYS, 5)) end
return {'ok', delivered}
