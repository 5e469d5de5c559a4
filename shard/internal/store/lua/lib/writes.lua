-- A script cannot take back a write, so all of a commit's are checked before the
-- first is made. They are the rest of ARGV: each is a command, the number of its
-- key, and a list of arguments. Four commands are ticklane's own:
--   append   to an output's log: its topic id, then each frame's count, checksum and bytes
--   bury     dead letters, in a stream that keeps the latest 64 MiB
--   empty    ranges of a sorted set, each from and to by lex
--   expect   writes nothing, but needs a producer's mark to have reached a position
--#include log
local function each_write(visit, commit)
  local i, size = at + 1, #ARGV
  while i <= size do
    local last = i + 2 + ARGV[i + 2]
    local status, detail = visit(commit, ARGV[i], tonumber(ARGV[i + 1]), i + 3, last)
    if status then return status, detail end
    i = last + 1
  end
end

local function wrong_type(command, key)
  local kind, reply = string.sub(command, 1, 1), nil
  if kind == 'Z' then reply = redis.pcall('ZSCORE', key, '') else reply = redis.pcall(kind .. 'LEN', key) end
  return type(reply) == 'table' and key .. ': ' .. reply.err
end

local function obstacle(command, key, ...) return denied(command, key, ...) or wrong_type(command, key) end

local function check_write(commit, command, k, first, last)
  local key, why = KEYS[k], nil
  if command == 'append' then
    local log = open_log(k, ARGV[first])
    if not log then return 'lost' end
    why = obstacle('XADD', key, '*', 'f', '') or denied('HSET', log.head, 'f', '')
      or redis.call('XRANGE', key, int(log.bytes + 1) .. '-0', '+', 'COUNT', 1)[1] and key .. ' has an entry past its end'
    local group = not why and make_room(log, true)
    if group then return 'full', group end
    commit[k] = log
  elseif command == 'bury' then
    why = obstacle('XADD', key, '*', 'f', '') or denied('XTRIM', key, 'MINID', 0) or denied('HINCRBY', commit.progress, 'f', 1)
  elseif command == 'empty' then
    why = obstacle('ZREMRANGEBYLEX', key, '-', '+')
  elseif command == 'expect' then
    --#include sortable
    if sortable(redis.call('HGET', key, ARGV[first]) or '0-0') < sortable(ARGV[last]) then return 'rewound' end
  elseif commit[command] ~= k then
    commit[command], why = k, obstacle(command, key, unpack(ARGV, first, math.min(last, first + 3)))
  end
  return why and 'refused', why
end

local function write(commit, command, k, first, last)
  if command == 'append' then
    local now = int(micros())
    for i = first + 1, last, 3 do append(commit[k], now, ARGV[i], ARGV[i + 1], ARGV[i + 2]) end
  elseif command == 'bury' then
    local bytes -- of all letters so far, which is an entry's ID
    for i = first, last do
      bytes = redis.call('HINCRBY', commit.progress, 'dead_bytes', #ARGV[i])
      redis.call('XADD', KEYS[k], int(bytes) .. '-0', 'letter', ARGV[i])
    end
    local evicted = redis.call('XTRIM', KEYS[k], 'MINID', int(math.max(0, bytes - 67108864)) .. '-0')
    redis.call('HINCRBY', commit.progress, 'dead_evicted', evicted)
  elseif command == 'empty' then
    local call, key = redis.call, KEYS[k]
    for i = first, last, 2 do call('ZREMRANGEBYLEX', key, ARGV[i], ARGV[i + 1]) end
  elseif command ~= 'expect' then
    redis.call(command, KEYS[k], unpack(ARGV, first, last))
  end
end

-- Makes all writes and then calls finish, or else makes none and returns the
-- reply. If one fails even so, "torn" in progress keeps the task from going on.
local function commit_writes(progress, finish)
  local commit = {progress = progress}
  local status, detail = each_write(check_write, commit)
  if not status then
    detail = denied('HSET', progress, 'f', '')
    status = detail and 'refused'
  end
  if status == 'full' or status == 'refused' then
    redis.pcall('HSET', progress, 'waiting', status == 'full' and 'an output is full of records that group ' .. detail .. ' has not read' or detail)
  end
  if status then return {status, detail} end
  local whole, failure = pcall(function()
    each_write(write, commit)
    finish()
  end)
  if whole then return nil end
  failure = progress .. ': ' .. (type(failure) == 'table' and failure.err or tostring(failure))
  redis.call('HSET', progress, 'torn', failure)
  return {'torn', failure}
end

-- Removes about so many of the idempotency keys whose scores are below a horizon.
local function expire_seen(key, horizon, most)
  local beyond = redis.call('ZRANGE', key, '-inf', '(' .. horizon, 'BYSCORE', 'LIMIT', most, 1, 'WITHSCORES')[2]
  redis.call('ZREMRANGEBYSCORE', key, '-inf', beyond or '(' .. horizon)
end
