-- The writing half of a commit, which both modes share.
-- KEYS   from k on: progress, state, rows, seen, dead, then a log for each output
-- ARGV   list of key, state   list of keys to delete
--        list of from, to, member or ""   list of score, member   oldest score to keep
--        list of dead letters   the number of outputs, and for each its topic
--        id and a list of count, checksum, frame
local function read_effects(k)
  local e = {k = k, outputs = {}}
  e.states, e.deleted, e.rows = list(), list(), list()
  e.seen, e.horizon, e.dead = list(), arg(), list()
  for i = 1, tonumber(arg()) do
    e.outputs[i] = {log = open_log(k + 2 + 3 * i, arg())}
    e.outputs[i].frames = list()
  end
  return e
end

-- Returns the reply that refuses the commit, if an output cannot take it.
local function refuse_effects(e)
  for i, output in ipairs(e.outputs) do
    if not output.log then return {'lost'} end
    local group = make_room(output.log, true)
    if group then
      redis.call('HSET', KEYS[e.k], 'waiting', 'an output is full of records that group ' .. group .. ' has not read')
      return {'full', group}
    end
  end
end

local function write_effects(e)
  local progress, state, rows, seen, dead = unpack(KEYS, e.k, e.k + 4)
  call_with(e.states, 'HSET', state)
  call_with(e.deleted, 'HDEL', state)
  for i = e.rows.first, e.rows.last, 3 do
    redis.call('ZREMRANGEBYLEX', rows, ARGV[i], ARGV[i + 1])
    if ARGV[i + 2] ~= '' then redis.call('ZADD', rows, 0, ARGV[i + 2]) end
  end
  if e.seen.size > 0 then
    call_with(e.seen, 'ZADD', seen)
    redis.call('ZREMRANGEBYSCORE', seen, '-inf', '(' .. e.horizon)
  end
  bury(progress, dead, e.dead)
  local now = e.outputs[1] and micros()
  for _, output in ipairs(e.outputs) do
    for i = output.frames.first, output.frames.last, 3 do
      append(output.log, now, ARGV[i], ARGV[i + 1], ARGV[i + 2])
    end
  end
end
