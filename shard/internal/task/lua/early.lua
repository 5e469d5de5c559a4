-- Deletes an early frame, and parks its records if their group will not read them in their shard.
-- KEYS   1 early frames   2 parked   3 head
-- ARGV   the frame's ID   its stream's name   the group's start in µs   its records, as members of parked
-- Reply  "ok"
local early, head, id, name, start = KEYS[1], KEYS[3], arg(), arg(), tonumber(arg())
allow_when_full(head)
if redis.call('XRANGE', early, id, id)[1] then
  local time, ending, trimmed = tonumber(string.match(id, '^%d+')), unpack(redis.call('HMGET', head, name, name .. ':trimmed'))
  if time < start or not ending or time <= tonumber(string.match(trimmed or ' 0 0', ' (%d+) %d+$')) then
    for i = at + 1, #ARGV do redis.call('ZADD', KEYS[2], 0, ARGV[i]) end
  end
  redis.call('XDEL', early, id)
end
if redis.call('XLEN', early) == 0 then redis.call('UNLINK', early) end
return {'ok'}
