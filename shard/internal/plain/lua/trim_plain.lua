-- Drops plain entries that no reader needs. With no reader at all it drops none.
-- KEYS   1 meta   2 the plain stream   3 the router's progress
-- ARGV   the version of meta   "1" if the router is a reader   an ID from which on all are kept
--        one from which on they are if the stream is not too large   its most bytes   how many it is to lose
--        each competing group's name, and the last entry before its start
-- Reply  "ok" and how many | "stale"
--#include plain
local stream = KEYS[2]
if redis.call('HGET', KEYS[1], 'version') ~= arg() then return {'stale'} end
local routes, keep, has_reader = arg() == '1', arg(), false
local recent, most, less = arg(), tonumber(arg()), tonumber(arg())
local _, length, last = stream_size(stream)

local function need_from(id)
  has_reader = true
  if id and sortable(id) < sortable(keep) then keep = id end
end
local function need_after(id)
  local next_entry = redis.call('XRANGE', stream, '(' .. id, '+', 'COUNT', 1)[1]
  need_from(next_entry and next_entry[1])
end

if length == 0 then return {'ok', 0} end
if routes then
  local cursor = redis.call('HGET', KEYS[3], 'cursor') or '0-0'
  need_after(sortable(last) < sortable(cursor) and '0-0' or cursor) -- or the stream was begun anew
end
local redis_groups = {}
for _, flat in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
  local info = to_map(flat)
  redis_groups[info.name] = true
  need_after(info['last-delivered-id'])
  if info.pending > 0 then need_from(redis.call('XPENDING', stream, info.name)[2]) end
end
while at < #ARGV do
  local name, after = arg(), arg()
  if not redis_groups[name] then need_after(after) end -- its first member has yet to create it
end
if not has_reader then return {'ok', 0} end

local bytes = tonumber(redis.pcall('MEMORY', 'USAGE', stream)) or 0
local excess = math.max(bytes - most, less)
if sortable(keep) <= sortable(recent) or excess >= math.max(bytes, 1) then
  redis.call('XTRIM', stream, 'MINID', keep)
else
  -- With a limit Redis drops whole nodes, of up to a hundred entries.
  if excess > 0 then redis.call('XTRIM', stream, 'MINID', '~', keep, 'LIMIT', int(math.ceil(length * excess / bytes) + 100)) end
  redis.call('XTRIM', stream, 'MINID', recent)
end
return {'ok', length - redis.call('XLEN', stream)}
