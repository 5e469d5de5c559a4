-- An append is these arguments:
--   the key of the log's head   its path   the stamp of the layout   a random text   a list of the streams' names
--   for each stream its key, and a list of each frame's first ID's minor part, its count and its bytes
--#include reserve

-- Reads up to the names, and returns the append or else a refusal. A mover has a reserve past the log's size too.
local function begin_append(is_moved)
  local head, path, layout, nonce, names = key(), arg(), arg(), arg(), list()
  local stored = redis.call('HMGET', head, 'layout', 'paused', 'keep', 'used', 'time', 'hash', unpack(ARGV, names.first, names.last))
  if stored[1] ~= layout then return nil, {'stale'} end
  local used, keep = tonumber(stored[4]) or 0, tonumber(stored[3])
  if used >= keep and not (is_moved and used < keep + math.max(keep / 10, 2 ^ 24 / redis.call('HGET', head, 'slots'))) then
    return nil, {'full', path}
  end
  return {head = head, path = path, nonce = nonce, names = names, stored = stored, used = used, paused = stored[2] == '1'}
end

-- Returns the refusal of an append to a log whose records pile up on a full server.
local function piles_up(a)
  return spent >= PILES and a.used >= reserve / 16 / redis.call('HGET', a.head, 'slots') and {'piled', a.path}
end

-- Reads the streams and adds their frames, at the slot's next time. It calls also with each
-- entry. If the first cannot be added, it fails. A later one counts as lost, and the result says why.
local function append(a, now, is_published, also)
  local stored, used, lost = a.stored, a.used, nil
  local time = int(math.max(now, (tonumber(stored[5]) or 0) + 1))
  local hash = string.sub(redis.sha1hex((stored[6] or '') .. time .. a.nonce), 1, 10)
  local changed, major, ending = {'time', time, 'hash', hash, 'used', ''}, time .. '-', ' ' .. hash .. ' ' .. time
  for s = 1, a.names.size do
    local stream, frames, id = key(), list(), nil
    local bytes, count, before = string.match(stored[6 + s] or '0-0 ', '^(%d+)-(%d+) (%w*)')
    for i = frames.first, frames.last, 3 do
      local frame = ARGV[i + 2]
      local cost = #frame + 72
      bytes, count = bytes + cost, count + ARGV[i + 1]
      id = string.format(bytes < 2 ^ 31 and '%d-%d' or '%.0f-%.0f', bytes, count)
      local added = (used == a.used and redis.call or redis.pcall)('XADD', stream, id, 'h', major .. ARGV[i] .. ' ' .. before .. ending, 'f', frame)
      if type(added) == 'table' then lost = stream .. ': ' .. added.err end
      if also then also(major .. ARGV[i], ARGV[a.names.first + s - 1], frame) end
      used, before = used + cost, hash
    end
    changed[2 * s + 5], changed[2 * s + 6] = ARGV[a.names.first + s - 1], id .. ending
  end
  changed[6] = int(used)
  changed[#changed + 1], changed[#changed + 2] = is_published and 'fed' or 'routed', time
  redis.call('HSET', a.head, unpack(changed))
  return lost
end
