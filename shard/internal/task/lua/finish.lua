-- Takes a step in ending a shard whose sealed stream is committed to its end. With the last step of the slot's
-- last shard the group crosses to the next generation, and its leases in this one are revoked.
-- KEYS   1 meta   2 news   3 head   4 leases   5 progress   6 the index of timers   7.. those that are written
-- ARGV   the group's field of meta   its value   that after crossing   the field of the generations
--        what that has if the two follow each other   the next version of meta
--        shard   its stream's name   token   the receipt of the commit before   this one's   "1" for the last step
--        the number of shards in the slot   a list of writes
-- Reply  "ok" | "stale" | "fenced" | "rewound" | "refused" or "torn" and why
--#include lease
--#include news
--#include writes
local meta, news, head, leases, progress, index = unpack(KEYS, 1, 6)
local field, place, next_place, generations, succession, version = arg(), arg(), arg(), arg(), arg(), arg()
local shard, name, token, before, receipt, is_last, shards, writes = arg(), arg(), arg(), arg(), arg(), arg() == '1', tonumber(arg()), list()
local at_now, known = unpack(redis.call('HMGET', meta, field, generations))
if at_now == next_place then return {'ok'} end
if at_now ~= place then return {'stale'} end
local stored, checkpoint = unpack(redis.call('HMGET', progress, shard .. ':receipt', shard .. ':at'))
if stored == receipt then return {'ok'} end
if token_of(redis.call('HGET', leases, shard)) ~= token then return {'fenced'} end
local ending = string.match(redis.call('HGET', head, name) or '0-0', '^%S+')
if stored ~= before or not string.find(known, succession, 1, true) or string.match(checkpoint, '^%S+') ~= ending then return {'rewound'} end
local why = denied('XADD', news, '*', 'f', '') or denied('UNLINK', leases)
if why then return {'refused', why} end

allow_when_full(progress)
return commit_writes(writes, progress, shard .. ':torn', function()
  redis.call('HSET', progress, shard .. ':receipt', receipt)
  if not is_last then return end
  redis.call('UNLINK', index)
  redis.call('HSET', progress, shard .. ':finished', 1)
  if redis.call('HINCRBY', progress, 'finished', 1) < shards then return end
  redis.call('HSET', meta, field, next_place, 'version', version)
  redis.call('UNLINK', leases, progress)
  tell(news)
end) or {'ok'}
