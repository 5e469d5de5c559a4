-- Tells how far another program's Redis group has come, at one moment.
-- KEYS   1 the plain stream
-- ARGV   group   how many pending entries to list
-- Reply  "ok", and if the group exists: the last entry that was delivered, the stream's first or "", for how many ms
--        the consumers have been idle or "", and the pending entries
--#include plain
local stream, group, most = KEYS[1], arg(), tonumber(arg())
local info = redis_group(stream, group)
if not info then return {'ok'} end
local idle, pending = nil, {}
for _, flat in ipairs(redis.call('XINFO', 'CONSUMERS', stream, group)) do
  local own = to_map(flat).idle or -1
  if own >= 0 then idle = math.min(idle or own, own) end
end
for i, entry in ipairs(most > 0 and redis.call('XPENDING', stream, group, '-', '+', most) or {}) do pending[i] = entry[1] end
local first = redis.call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
return {'ok', info['last-delivered-id'], first and first[1] or '', idle and int(idle) or '', pending}
