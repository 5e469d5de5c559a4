-- A script cannot take back a write, so all of a commit's are checked before the first is made. Each is a
-- command, its key, and a list of arguments. Five commands are ticklane's own:
--   append   to an output, as in frames.lua
--   bury     dead letters, each a hash and its bytes, after the task's progress, its index or 0, and how many bytes it may have
--   empty    ranges of a sorted set, each from and to by lex
--   remove   members of such a set. Each argument has the first 40 bytes of some, in order
--   expect   writes nothing, but needs a producer's mark to have reached a position
--#include frames
local function each_write(writes, visit)
  local i = writes.first
  while i <= writes.last do
    local last = i + 2 + ARGV[i + 2]
    local refusal = visit(ARGV[i], KEYS[ARGV[i + 1] + 0], i + 3, last)
    if refusal then return refusal end
    i = last + 1
  end
end

local checked = {}

-- Returns the refusal for a command that the user may not call, or whose key has another type.
local function obstacle(command, name, ...)
  if checked[command .. name] then return nil end
  local why, kind = denied(command, name, ...), string.sub(command, 1, 1)
  if not why and checked[name] ~= kind then
    local reply = redis.pcall(kind == 'Z' and 'ZCARD' or kind .. 'LEN', name)
    why = type(reply) == 'table' and name .. ': ' .. reply.err
  end
  checked[command .. name], checked[name] = not why, not why and kind
  return why and {'refused', why}
end

local function check_append(first)
  at = first - 1
  local a, refusal = begin_append()
  refusal = refusal or piles_up(a)
  for s = 1, a and a.names.size or 0 do
    local stream, bytes = key(), string.match(a.stored[6 + s] or '0', '^%d+')
    list()
    refusal = refusal or obstacle('XADD', stream, '*', 'f', '')
      or redis.call('XRANGE', stream, int(bytes + 1) .. '-0', '+', 'COUNT', 1)[1] and {'refused', stream .. ' has an entry past its end'}
  end
  return refusal
end

local function check_burial(progress, most)
  local buried, removed = unpack(redis.call('HMGET', progress, 'dead_bytes', 'dead_removed'))
  return (buried or 0) - (removed or 0) >= most + 0 and {'dead'}
end

local function check_write(command, name, first, last)
  if command == 'append' then
    return obstacle('HSET', name, 'f', '') or check_append(first)
  elseif command == 'bury' then
    local progress = KEYS[ARGV[first] + 0]
    return obstacle('XADD', name, '*', 'f', '') or obstacle('HINCRBY', progress, 'f', 1) or check_burial(progress, ARGV[first + 2])
  elseif command == 'empty' or command == 'remove' then
    return obstacle('ZREMRANGEBYLEX', name, '-', '+') or obstacle('ZADD', name, 0, '') or obstacle('ZREM', name, '')
  elseif command == 'expect' then
    --#include sortable
    return sortable(redis.call('HGET', name, ARGV[first]) or '0-0') < sortable(ARGV[last]) and {'rewound'}
  end
  return obstacle(command, name, unpack(ARGV, first, math.min(last, first + 3)))
end

local function bury(dead, first, last)
  local progress, index = KEYS[ARGV[first] + 0], KEYS[ARGV[first + 1] + 0]
  for i = first + 3, last, 2 do
    local id = int(redis.call('HINCRBY', progress, 'dead_bytes', #ARGV[i + 1])) .. '-0' -- the bytes of all letters so far
    redis.call('XADD', dead, id, 'letter', ARGV[i + 1])
    if index then redis.call('ZADD', index, ARGV[i], id) end
  end
end

-- While its slot migrates, a script cannot write to a key that it has emptied. So what may empty one comes last.
local removals, pinned = {}, {}
local function make_removals()
  for _, removal in ipairs(removals) do redis.pcall(unpack(removal)) end -- one can fail only for a key that has gone
end

local function pin(set)
  if not pinned[set] then pinned[set], removals[#removals + 1] = redis.call('ZADD', set, 0, ''), {'ZREM', set, ''} end
end

local function remove(set, starts)
  local from, to = '[' .. string.sub(starts, 1, 40), '(' .. string.sub(starts, -40) .. '\255'
  if #starts == 40 or redis.pcall('ZLEXCOUNT', set, from, to) == #starts / 40 then return redis.call('ZREMRANGEBYLEX', set, from, to) end
  for i = 1, #starts, 40 do remove(set, string.sub(starts, i, i + 39)) end
end

local function write(command, name, first, last)
  if command == 'append' then
    at = first - 1
    append(begin_append(), micros(), true)
  elseif command == 'bury' then
    bury(name, first, last)
  elseif command == 'empty' then
    local call = redis.call
    pin(name)
    for i = first, last, 2 do call('ZREMRANGEBYLEX', name, ARGV[i], ARGV[i + 1]) end
  elseif command == 'remove' then
    pin(name)
    for i = first, last do remove(name, ARGV[i]) end
  elseif command == 'HDEL' or command == 'ZREM' then
    removals[#removals + 1] = {command, name, unpack(ARGV, first, last)}
  elseif command ~= 'expect' then
    redis.call(command, name, unpack(ARGV, first, last))
  end
end

-- Returns the refusal of a commit that stores so many bytes more than it frees, if a full server has no room for those.
local function outgrows(growth)
  if not is_measured or growth + 0 <= 0 then return nil end
  if spent + growth / reserve > GROWTH then return {'spent'} end
  spent = spent + growth / reserve
end

-- Makes a list of writes and then calls finish, or else makes none and returns the refusal.
-- If one fails even so, a field of progress says that the task is torn, and keeps it from going on.
-- If more such lists are to follow, the caller makes the removals.
local function commit_writes(writes, progress, torn, finish, more)
  local resume = at
  local refusal = obstacle('HSET', progress, 'f', '') or each_write(writes, check_write)
  if not refusal then
    local whole, failure = pcall(function()
      each_write(writes, write)
      if finish then finish() end
    end)
    if not whole then
      refusal = {'torn', 'the field ' .. torn .. ' of ' .. progress .. ' says: ' .. (type(failure) == 'table' and failure.err or tostring(failure))}
      redis.call('HSET', progress, torn, refusal[2])
    end
  end
  if not more then make_removals() end
  at = resume
  return refusal
end
