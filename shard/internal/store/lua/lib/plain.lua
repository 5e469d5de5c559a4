-- Returns how many entries a stream has had, and how many it has.
local function stream_size(stream)
  local length = redis.call('XLEN', stream)
  if redis.call('EXISTS', stream) == 0 then return 0, 0, '0-0' end
  local info = to_map(redis.call('XINFO', 'STREAM', stream))
  return info['entries-added'] or length, length, info['last-generated-id'] or '0-0'
end

-- Trimming a plain stream leaves no gap to see, so entries are counted: each
-- is settled, pending, after the cursor, or lost. Returns how many more are
-- found lost. While a reader is behind, that is a lower bound. Where the cursor
-- is shared, another program may have acknowledged what is missing.
local function audit(stream, progress, cursor, pending, shared)
  local added, length, last = stream_size(stream)
  local behind = redis.call('XRANGE', stream, '(' .. cursor, '+', 'COUNT', 1)[1]
  local due = added - pending - (behind and length or 0)
  local lost = due - (redis.call('HGET', progress, 'settled') or 0)
  if lost == 0 or lost < 0 and behind then return 0 end
  redis.call('HSET', progress, 'settled', int(due))
  -- Fewer than were settled means that the stream was deleted and begun anew.
  -- If its IDs have not reached the cursor, its entries will never be read.
  if lost < 0 then lost = last == cursor and 0 or due end
  if shared then lost = math.min(lost, added - length) end
  redis.call('HINCRBY', progress, 'lost', int(lost))
  return lost
end

-- Calls a function with each entry of a list that is pending for a consumer,
-- and returns the IDs of the others. The list is in order.
local function each_pending(stream, group, consumer, ids, visit)
  local pending, others = {}, {}
  if ids.size == 0 then return others end
  for _, entry in ipairs(redis.call('XPENDING', stream, group, ARGV[ids.first], ARGV[ids.last], 1000000, consumer) or {}) do
    pending[entry[1]] = true
  end
  for i = ids.first, ids.last do
    if not pending[ARGV[i]] then
      others[#others + 1] = ARGV[i]
    elseif visit then
      visit(ARGV[i])
    end
  end
  return others
end
