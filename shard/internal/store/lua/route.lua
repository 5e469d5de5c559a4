-- Moves the router's cursor over entries that are in the shards or dead. With
-- no cursor before, it starts the router; with none after, it only audits.
-- KEYS   1 meta   2 lease   3 progress   4 dead   5 the stream that was read
-- ARGV   topic id   token   "1" if the stream is the inbox   cursor before
--        cursor after   number of entries   list of dead letters
-- Reply  "ok", the cursor and the number of entries found lost
--        | "lost" | "fenced" | "rewound"
local meta, lease, progress, dead, stream = unpack(KEYS)
local id, token, is_inbox, before, after, count, letters = arg(), arg(), arg() == '1', arg(), arg(), arg(), list()
if redis.call('HGET', meta, 'id') ~= id then return {'lost'} end
if redis.call('HGET', lease, 'token') ~= token then return {'fenced'} end

allow_when_full(progress)
local field = is_inbox and 'inbox_cursor' or 'cursor'
local cursor = redis.call('HGET', progress, field)
if not cursor then
  cursor = '0-0'
  redis.call('HSET', progress, field, cursor)
  if not is_inbox then
    local added, length = stream_size(stream)
    redis.call('HSET', progress, 'settled', int(added - length))
  end
end
if before ~= '' and cursor ~= after then
  if cursor ~= before then return {'rewound'} end
  cursor = after
  redis.call('HSET', progress, field, cursor)
  bury(progress, dead, letters)
  if is_inbox then
    redis.call('XTRIM', stream, 'MINID', cursor)
    redis.call('XDEL', stream, cursor)
  else
    redis.call('HINCRBY', progress, 'settled', count)
    redis.call('HINCRBY', progress, 'handled', count)
  end
end
return {'ok', cursor, int(is_inbox and 0 or audit(stream, progress, cursor, 0))}
