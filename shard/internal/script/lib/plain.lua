-- Returns how many entries a stream has had, how many it has, and its last ID.
local function stream_size(stream)
  local length = redis.call('XLEN', stream)
  if redis.call('EXISTS', stream) == 0 then return 0, 0, '0-0' end
  local info = to_map(redis.call('XINFO', 'STREAM', stream))
  -- miniredis tells less.
  return info['entries-added'] or length, length, string.match(info['last-generated-id'], '.+') or '0-0'
end

-- Returns what XINFO tells of a Redis group, if that exists.
local function redis_group(stream, name)
  for _, flat in ipairs(redis.call('EXISTS', stream) == 1 and redis.call('XINFO', 'GROUPS', stream) or {}) do
    local info = to_map(flat)
    if info.name == name then return info end
  end
end

--#include sortable

-- Calls a function with each entry of a list that is pending for a consumer,
-- and returns the IDs of the others. The list is in order.
local function each_pending(stream, group, consumer, ids, visit)
  local pending, others = {}, {}
  if ids.size == 0 then return others end
  for _, entry in ipairs(redis.call('XPENDING', stream, group, ARGV[ids.first], ARGV[ids.last], 1000000, consumer) or {}) do
    pending[entry[1]] = entry[4]
  end
  for i = ids.first, ids.last do
    if not pending[ARGV[i]] then
      others[#others + 1] = ARGV[i]
    elseif visit then
      visit(ARGV[i], pending[ARGV[i]])
    end
  end
  return others
end
