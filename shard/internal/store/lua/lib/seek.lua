-- Describes the first entry that ends after so many bytes.
local function entry_after(log, bytes)
  local entry = redis.call('XRANGE', log.stream, int(bytes + 1) .. '-0', '+', 'COUNT', 1)[1]
  if not entry then return nil end
  local fields, stop, count = to_map(entry[2]), string.match(entry[1], '(%d+)-(%d+)')
  if fields.sealed then return nil end
  return {
    start = stop - #(fields.f or ''), stop = tonumber(stop),
    before = count - (fields.n or 0), count = tonumber(count), time = tonumber(fields.t) or 0,
  }
end

-- Returns the bytes and records before the first entry appended at or after a time,
-- and past a number of records if that is given.
local function seek(log, time, past)
  local bytes, count = log.bytes, log.count
  local low, high, middle = log.trimmed, log.bytes, log.trimmed
  while low < high do
    local entry = entry_after(log, middle)
    if not entry then
      high = middle
    elseif entry.time >= time and entry.count > (past or -1) then
      bytes, count = entry.start, entry.before
      high = middle == low and low or math.min(entry.start, middle)
    else
      low = entry.stop
    end
    middle = math.floor((low + high) / 2)
  end
  return bytes, count
end

-- Reports whether entries since a time may have been trimmed, given what seek has found for it.
local function trimmed_since(log, bytes, time)
  if bytes == 0 or seek(log, 0) ~= bytes then return false end
  local at, last = string.match(redis.call('HGET', log.head, 'last_trimmed') or '', '(%d+) (%d+)')
  return tonumber(at) ~= log.trimmed or tonumber(last) >= time
end
