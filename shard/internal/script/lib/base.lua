-- Arguments are read in turn. A key is given by its number in KEYS. A list is its length and then its items.
local at = 0
local function arg()
  at = at + 1
  return ARGV[at]
end
local function key()
  at = at + 1
  return KEYS[ARGV[at] + 0]
end
local function list()
  local first = at + 2
  at = at + 1 + ARGV[at + 1]
  return {first = first, last = at, size = at - first + 1}
end

-- Lua would write large numbers with an exponent. '%d' is quicker, but may have only 32 bits.
local function int(n) return string.format(n + 0 < 2 ^ 31 and '%d' or '%.0f', n + 0) end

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

-- Returns why the user may not call a command, if that is so.
local function denied(command, name, ...)
  if redis.acl_check_cmd and not redis.acl_check_cmd(command, name, ...) then
    return 'the Redis user may not run ' .. command .. ' on ' .. name
  end
end
