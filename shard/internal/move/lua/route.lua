-- Moves the router's cursor over entries that are in the shards or dead.
-- KEYS   1 leases   2 progress   3 the source   4 meta   5.. those in ARGV
-- ARGV   the topic's field of meta   its value   token   the cursor's field   cursor before   cursor after
--        the bytes of its dead letters
--        a list of field, value for progress   a list of writes
-- Reply  "ok" | "fenced" | "rewound" | "spent" | "dead" | "refused" or "torn" and why
--#include lease
--#include plain
--#include writes
local topic = arg()
if redis.call('HGET', KEYS[4], topic) ~= arg() then return {'fenced'} end
local progress, token, field, before, after, growth, fields, writes = KEYS[2], arg(), arg(), arg(), arg(), arg(), list(), list()
if token_of(redis.call('HGET', KEYS[1], '0')) ~= token then return {'fenced'} end

use_reserve(KEYS[4], topic)
local cursor = redis.call('HGET', progress, field) or '0-0'
if cursor ~= before then return {cursor == after and 'ok' or 'rewound'} end
-- A cursor past the end would pass for a stream that was begun anew.
local added, _, last = stream_size(KEYS[3])
if added > 0 and sortable(last) < sortable(after) then return {'rewound'} end
return outgrows(growth) or commit_writes(writes, progress, 'torn', function()
  local now = micros()
  redis.call('HSET', progress, field, after, 'committed', int(math.floor(now / 1000000)), 'waiting', '', unpack(ARGV, fields.first, fields.last))
  if field == 'cursor' then redis.call('HSET', progress, 'routed_at', int(now)) end
end) or {'ok'}
