-- Tells how far another program's Redis group has come, at one moment.
-- KEYS   1 the plain stream
-- ARGV   group   how many pending entries to list
-- Reply  "ok", and if the group exists: the last entry that was delivered, for how many ms the consumers have been idle or "",
--        the pending entries, how many of those are gone, and how many unread ones are, or -1 if Redis cannot tell
--#include plain
local stream, group, most = KEYS[1], arg(), tonumber(arg())
local info = redis_group(stream, group)
if not info then return {'ok'} end
local idle, pending = nil, {}
for _, flat in ipairs(redis.call('XINFO', 'CONSUMERS', stream, group)) do
  local own = to_map(flat).idle or -1
  if own >= 0 then idle = math.min(idle or own, own) end
end
local gone, skipped = 0, 0
for i, entry in ipairs(most > 0 and redis.call('XPENDING', stream, group, '-', '+', most) or {}) do
  pending[i], gone = entry[1], gone + 1 - #redis.call('XRANGE', stream, entry[1], entry[1])
end
local delivered = info['last-delivered-id']
if most > 0 and not redis.call('XRANGE', stream, '-', delivered, 'COUNT', 1)[1] then
  local added, length, last = stream_size(stream)
  local read = info['entries-read'] or delivered == '0-0' and 0
  if added > length and last ~= delivered then skipped = read and math.max(0, added - length - read) or -1 end
end
return {'ok', delivered, idle and int(idle) or '', pending, gone, skipped}
