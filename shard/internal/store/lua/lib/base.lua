-- Arguments are read in turn. A list is its length and then its items.
local at = 0
local function arg()
  at = at + 1
  return ARGV[at]
end
local function list()
  local first = at + 2
  at = at + 1 + ARGV[at + 1]
  return {first = first, last = at, size = at - first + 1}
end

-- Calls a command with a list, in pieces that Lua can unpack, and sums the replies.
local function call_with(items, command, key, extra)
  local sum = 0
  for i = items.first, items.last, 1000 do
    local last = math.min(i + 999, items.last)
    if extra then
      sum = sum + redis.call(command, key, extra, unpack(ARGV, i, last))
    else
      sum = sum + redis.call(command, key, unpack(ARGV, i, last))
    end
  end
  return sum
end

-- Lua would write large numbers with an exponent.
local function int(n) return string.format('%.0f', n) end

local function micros()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end

local function to_map(flat)
  local map = {}
  for i = 1, #flat, 2 do map[flat[i]] = flat[i + 1] end
  return map
end

-- A full server lets a script go on once it has written, even nothing.
local function allow_when_full(hash) redis.call('HDEL', hash, '') end
