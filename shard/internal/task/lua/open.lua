-- Begins an owner's session on a shard, and gives a group that is new there its checkpoint. "unclosed"
-- lists the tokens of the sessions that were opened since one made progress, and never closed.
-- KEYS   1 meta   2 head   3 the stream   4 leases   5 progress   6 early frames   7 the index of timers
-- ARGV   the group's field of meta   its value   shard   the stream's name   token   the group's start in µs
--        the head's field for the time of its deletion   a field and a value that make progress wide
-- Reply  "ok", then names and values: the shard's of progress and some more, or only "early" | "stale" | "fenced"
--#include lease
--#include seek
local head, progress = KEYS[2], KEYS[5]
if redis.call('HGET', KEYS[1], arg()) ~= arg() then return {'stale'} end
local shard, name, token, start, deleted = arg(), arg(), arg(), tonumber(arg()), arg()
if token_of(redis.call('HGET', KEYS[4], shard)) ~= token then return {'fenced'} end
if redis.call('EXISTS', KEYS[6]) == 1 then return {'ok', 'early', '1'} end

local names = {'receipt', 'at', 'unclosed', 'counts', 'torn', 'finished', 'marks', 'timers', 'handled', 'duplicates', 'lost', 'refused'}
local fields, s = {}, open_stream(head, name, KEYS[3])
for i, field in ipairs(names) do fields[i] = shard .. ':' .. field end
local stored = redis.call('HMGET', progress, unpack(fields))
if string.match(stored[1] or '', '(.*):') ~= token then
  stored[2], stored[3] = stored[2] or position(seek(s, start)), string.sub((stored[3] or '') .. token .. ' ', -1000)
  allow_when_full(progress)
  redis.call('HSET', progress, fields[1], token .. ':0', fields[2], stored[2], fields[3], stored[3], shard .. ':halted', '', shard .. ':waiting', '', arg(), arg())
end

local reply = {
  'ok', 'end', position(s.last), 'deleted', redis.call('HGET', head, deleted) or '0', 'now', int(micros()),
  'indexed', int(redis.call('EXISTS', KEYS[7])),
}
for i, field in ipairs(names) do reply[#reply + 1], reply[#reply + 2] = field, stored[i] or '' end
return reply
