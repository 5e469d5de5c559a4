-- Commits a competing consumer's work: acknowledges entries and writes their
-- effects. If there are effects, the entries must still be its own, and what
-- it read must be unchanged. A repeat is known by its receipt; if a namesake
-- has replaced that, it finds the entries gone.
--
-- XGROUP SETID can have entries delivered again, so "acked" keeps the ranges
-- that are committed, each as its last and its first ID in sortable form.
-- KEYS   1 head   2 the stream that was read   3 progress   4 consumers' counts
--        5 consumers' last receipts   6.. those that are read or written
-- ARGV   the head's field for the group   its value   group   consumer   receipt
--        "1" to check   how many bytes more it stores than it frees   how many entries there are   list of their IDs, or of a run's first and last
--        list of key number, range
--        list of key number, key, revision
--        list of key number, key, seen member, oldest score that makes it a repeat
--        number handled   list of writes
-- Reply  "ok" and the time in s and µs | "stale" | "full" or "piled" and an output's path | "spent" | "dead"
--        | "refused" or "torn" and why | "acked" and a range | "apart" if the run is not just what the consumer has
--        | "conflict", the number of entries that are gone, their IDs, the stale keys
--#include writes
--#include plain
local head, stream, progress, counts, receipts = unpack(KEYS, 1, 5)
local field, identity, group, consumer, receipt, check, growth = arg(), arg(), arg(), arg(), arg(), arg() == '1', arg()
local size, ids, ranges, revisions, claims, handled, writes = tonumber(arg()), list(), list(), list(), list(), tonumber(arg()), list()
local function holds_just(first, last)
  local function first_two(from) return redis.call('XPENDING', stream, group, from, '+', 2, consumer) or {} end
  local held = {}
  for _, pair in ipairs(redis.call('XPENDING', stream, group)[4] or {}) do held[pair[1]] = tonumber(pair[2]) end
  if held[consumer] ~= size then return false end
  local tail = first_two(last)
  return first_two('-')[1][1] == first and #tail == 1 and tail[1][1] == last
end
local function key_at(i) return KEYS[tonumber(ARGV[i])] end
if redis.call('HGET', head, field) ~= identity or redis.call('EXISTS', progress) == 0 then return {'stale'} end
use_reserve(head, field)
local now, torn = redis.call('TIME'), redis.call('HGET', progress, 'torn')
if torn then return {'torn', torn} end
if redis.call('HGET', receipts, consumer) == receipt then
  redis.call('HSET', receipts, consumer, receipt) -- so that a WAIT covers the first
  return {'ok', now[1], now[2]}
end

-- To hand Lua a long list of IDs costs more than to acknowledge them. If they are all that
-- a consumer has, deleting it does the same.
local is_run = size > ids.size
if is_run and (denied('XGROUP', 'DELCONSUMER', stream, group, consumer) or not holds_just(ARGV[ids.first], ARGV[ids.last])) then return {'apart'} end

if check then
  local gone = is_run and {} or each_pending(stream, group, consumer, ids)
  local reply, stale = {'conflict', int(#gone)}, {}
  local function refuse(key)
    if not stale[key] then stale[key], reply[#reply + 1] = true, key end
  end
  for _, entry in ipairs(gone) do reply[#reply + 1] = entry end
  for i = revisions.first, revisions.last, 3 do
    if string.sub(redis.call('HGET', key_at(i), ARGV[i + 1]) or '', 1, 8) ~= ARGV[i + 2] then refuse(ARGV[i + 1]) end
  end
  for i = claims.first, claims.last, 4 do
    local score = redis.call('ZSCORE', key_at(i), ARGV[i + 2])
    if score and tonumber(score) > tonumber(ARGV[i + 3]) then refuse(ARGV[i + 1]) end
  end
  if #reply > 2 then
    redis.call('HINCRBY', progress, 'conflicts', #reply - 2 - #gone)
    return reply
  end
  for i = ranges.first, ranges.last, 2 do
    local last, first = string.match(ARGV[i + 1], '(.*) (.*)')
    local next_range = redis.call('ZRANGE', key_at(i), '[' .. first, '+', 'BYLEX', 'LIMIT', 0, 1)[1]
    if next_range and string.match(next_range, ' (.*)') <= last then return {'acked', next_range} end
  end
end
local why = denied('XACK', stream, group, 0)
local refusal = why and {'refused', why} or outgrows(growth) or obstacle('HINCRBY', counts, 'f', 1) or obstacle('HSET', receipts, 'f', '')
if refusal then return refusal end
redis.call('XPENDING', stream, group, '-', '+', 1) -- fails if the Redis group is gone

return commit_writes(writes, progress, 'torn', function()
  local acked = 0
  if is_run then
    redis.call('XGROUP', 'DELCONSUMER', stream, group, consumer)
    redis.pcall('XGROUP', 'CREATECONSUMER', stream, group, consumer) -- or its next read does
  else
    for i = ids.first, ids.last, 1000 do -- in pieces that Lua can unpack
      acked = acked + redis.call('XACK', stream, group, unpack(ARGV, i, math.min(i + 999, ids.last)))
    end
  end
  if check or is_run then acked = size end -- after a check it is the same, but miniredis does not count entries that the writes have deleted
  if ranges.size > 0 then redis.call('HINCRBY', progress, 'settled', acked) end
  redis.call('HINCRBY', counts, consumer, math.min(handled, acked))
  redis.call('HINCRBY', progress, 'handled', math.min(handled, acked))
  redis.call('HSET', progress, 'committed', now[1], 'waiting', '')
  redis.call('HSET', receipts, consumer, receipt)
end) or {'ok', now[1], now[2]}
