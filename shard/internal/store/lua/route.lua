-- Moves the router's cursor over entries that are in the shards or dead.
-- KEYS   1 meta   2 lease   3 progress   4 the source   5.. marks, and those that are written
-- ARGV   topic id   token   the cursor's field   cursor before   cursor after
--        list of field, value for progress   writes
-- Reply  "ok" | "lost" | "fenced" | "rewound" | "refused" or "torn" and why
--#include plain
--#include writes
local progress, id, token, field, before, after, fields = KEYS[3], arg(), arg(), arg(), arg(), arg(), list()
if redis.call('HGET', KEYS[1], 'id') ~= id then return {'lost'} end
if redis.call('HGET', KEYS[2], 'token') ~= token then return {'fenced'} end

allow_when_full(progress)
local cursor = redis.call('HGET', progress, field) or '0-0'
if cursor ~= before then return {cursor == after and 'ok' or 'rewound'} end
-- A cursor past the end would pass for a stream that was begun anew.
local added, _, last = stream_size(KEYS[4])
if added > 0 and sortable(last) < sortable(after) then return {'rewound'} end
-- All that is routed was in the shards by routed_at.
local moved = field == 'cursor' and (before ~= after or redis.call('HEXISTS', progress, 'routed_at') == 0)
return commit_writes(progress, function()
  redis.call('HSET', progress, field, after, 'committed', redis.call('TIME')[1], 'waiting', '', unpack(ARGV, fields.first, fields.last))
  if moved then redis.call('HSET', progress, 'routed_at', int(micros())) end
end) or {'ok'}
