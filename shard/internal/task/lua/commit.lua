-- Commits an ordered group's work on some shards of a slot. Each is committed or refused alone.
-- KEYS   1 leases   2 progress   3 head   4.. those in ARGV
-- ARGV   for each shard: its number   token   the receipt of the commit before   this one's   checkpoint   counts
--        "1" if it is the session's first progress   how many bytes more it stores than it frees
--        the stream with the last entry handled, its name, and that entry's ID and hash, or 0 and three times ""
--        a list of writes
-- Reply  "ok", the time in s and µs, and for each shard a list: "ok" | "fenced" | "rewound" | "stale"
--        | "full" or "piled" and an output's path | "spent" | "dead" | "refused" or "torn" and why
--#include lease
--#include writes
local leases, progress, head, now = KEYS[1], KEYS[2], KEYS[3], redis.call('TIME')

local function has_entry(stream, name, id, hash)
  local last = id .. ' ' .. hash .. ' '
  if string.sub(redis.call('HGET', head, name) or '', 1, #last) == last then return true end
  local entry = redis.call('XRANGE', stream, id, '+', 'COUNT', 1)[1]
  return entry and string.match(entry[2][2], entry[1] == id and '^%S+ %w* (%w*)' or '^%S+ (%w*)') == hash
end

local may_write = false
local function commit()
  local shard, token, before, receipt, checkpoint, counts, progressed = arg(), arg(), arg(), arg(), arg(), arg(), arg() == '1'
  local growth, stream, name, id, hash, writes = arg(), key(), arg(), arg(), arg(), list()
  local stored, torn = unpack(redis.call('HMGET', progress, shard .. ':receipt', shard .. ':torn'))
  if torn then return {'torn', torn} end
  if stored and not may_write then
    use_reserve(progress, shard .. ':receipt')
    may_write = true
  end
  if stored == receipt then
    redis.call('HSET', progress, shard .. ':receipt', receipt) -- so that a WAIT covers the first
    return {'ok'}
  end
  if token_of(redis.call('HGET', leases, shard)) ~= token then
    if stored then redis.call('HINCRBY', progress, shard .. ':refused', 1) end
    return {'fenced'}
  end
  if stored ~= before or stream and not has_entry(stream, name, id, hash) then return {'rewound'} end
  return outgrows(growth) or commit_writes(writes, progress, shard .. ':torn', function()
    redis.call('HSET', progress, shard .. ':receipt', receipt, shard .. ':at', checkpoint, shard .. ':counts', counts .. now[1])
    if progressed then redis.call('HSET', progress, shard .. ':unclosed', token .. ' ') end
  end, true) or {'ok'}
end

local reply = {'ok', now[1], now[2]}
while at < #ARGV do reply[#reply + 1] = commit() end
make_removals()
return reply
