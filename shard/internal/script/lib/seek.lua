local function position(p) return int(p.bytes) .. '-' .. int(p.count) .. ' ' .. p.hash end

-- Describes a stream from its two fields in the log's head. "<name>" has its end and when that was appended.
-- "<name>:trimmed" has where it begins, the time of the last frame before that, and a time that no frame is older than.
local function describe(stream, ending, trimmed)
  local bytes, count, hash, time = string.match(ending or '0-0  0', '^(%d+)-(%d+) (%w*) (%d+)')
  local s = {key = stream, last = {bytes = tonumber(bytes), count = tonumber(count), hash = hash}, time = tonumber(time)}
  bytes, count, hash, time = string.match(trimmed or '0-0  0', '^(%d+)-(%d+) (%w*) (%d+)')
  s.first, s.trimmed_time = {bytes = tonumber(bytes), count = tonumber(count), hash = hash}, tonumber(time)
  return s
end

local function open_stream(head, name, stream) return describe(stream, unpack(redis.call('HMGET', head, name, name .. ':trimmed'))) end

-- Describes the first entry that ends after so many bytes: where it starts and stops, its time, its last record's ID, and its frame.
local function entry_after(s, bytes)
  local entry = redis.call('XRANGE', s.key, int(bytes + 1) .. '-0', '+', 'COUNT', 1)[1]
  if not entry then return nil end
  local frame, stop, count = entry[2][4] or '', string.match(entry[1], '(%d+)-(%d+)')
  local major, minor, before, hash, time = string.match(entry[2][2] .. ' 0-0   0', '(%d+)-(%d+) (%w*) (%w*) (%d+)')
  local low, middle, high = string.byte(frame, 10, 12)
  local records = high and low + 256 * middle + 65536 * high or 0
  return {
    start = {bytes = math.max(0, stop - #frame - 72), count = math.max(0, count - records), hash = before},
    stop = {bytes = tonumber(stop), count = tonumber(count), hash = hash},
    time = tonumber(time), major = tonumber(major), minor = minor + records - 1, frame = frame,
  }
end

-- Returns the position before the first entry that was appended at or after a time, and has a record from an ID on if one is given.
local function seek(s, time, major, minor)
  major, minor = major or 0, minor or 0
  if s.time < time or s.time < major then return s.last end
  if time == 0 and major == 0 then return s.first end
  local found, low, high, middle = s.last, s.first.bytes, s.last.bytes, s.first.bytes
  while low < high do
    local entry = entry_after(s, middle)
    if not entry then
      high = middle
    elseif entry.time >= time and (entry.major > major or entry.major == major and entry.minor >= minor) then
      found, high = entry.start, middle == low and low or math.min(entry.start.bytes, middle)
    else
      low = entry.stop.bytes
    end
    middle = math.floor((low + high) / 2)
  end
  return found
end
