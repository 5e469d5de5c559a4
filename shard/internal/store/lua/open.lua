-- Begins an owner's session on a shard. "unclosed" lists the tokens of the
-- sessions that were opened since one made progress, and never closed.
-- KEYS   1 head   2 cursors   3 lease   4 progress
-- ARGV   topic id   token   group
-- Reply  "ok", then names and values: those of progress, and some more
--        | "lost" | "fenced" | "deleted"
local progress, id, token, group = KEYS[4], arg(), arg(), arg()
local head = redis.call('HMGET', KEYS[1], 'id', 'count', 'deleted:' .. group)
if head[1] ~= id then return {'lost'} end
local cursor = redis.call('HGET', KEYS[2], group)
if not cursor then return {'deleted'} end
if redis.call('HGET', KEYS[3], 'token') ~= token then return {'fenced'} end

allow_when_full(progress)
local commit, unclosed = unpack(redis.call('HMGET', progress, 'commit', 'unclosed'))
if string.match(commit or '', '(.*):') ~= token then
  redis.call('HSET', progress, 'commit', token .. ':0', 'opens', 0, 'halted', '', 'waiting', '',
    'unclosed', string.sub((unclosed or '') .. token .. ' ', -1000))
end
return {'ok', 'cursor', cursor, 'count', head[2], 'deleted', head[3] or '0', 'now', int(micros()), unpack(redis.call('HGETALL', progress))}
