-- Commits a competing consumer's work: acknowledges entries and writes their
-- effects. If there are effects, the entries must still be its own, and what
-- it read must be unchanged. A repeat is known by its receipt; if a namesake
-- has replaced that, it finds the entries gone.
-- KEYS   1 meta   2 the stream that was read   3 consumers' counts
--        4 consumers' last receipts   5.. as for effects
-- ARGV   topic id   group   consumer   receipt   "1" if the stream is the inbox
--        "1" to check   list of IDs   list of key, revision
--        list of key, seen member, oldest score that makes it a repeat
--        number handled   number of duplicates   effects
-- Reply  "ok" and the time in µs | "lost" | "deleted" | "full" and a group
--        | "conflict", the number of entries that are gone, their IDs, the stale keys
local meta, stream, counts, receipts, progress, state, _, seen = unpack(KEYS, 1, 8)
local id, group, consumer, receipt, is_inbox, check = arg(), arg(), arg(), arg(), arg() == '1', arg() == '1'
local ids, revisions, claims, handled, duplicates = list(), list(), list(), tonumber(arg()), arg()
if redis.call('HGET', meta, 'id') ~= id then return {'lost'} end
if redis.call('EXISTS', progress) == 0 then return {'deleted'} end
allow_when_full(progress)
if redis.call('HGET', receipts, consumer) == receipt then
  redis.call('HSET', receipts, consumer, receipt) -- so that a WAIT covers the first
  return {'ok', int(micros())}
end

if check then
  local gone = each_pending(stream, group, consumer, ids)
  local reply, stale = {'conflict', int(#gone)}, {}
  local function refuse(key)
    if not stale[key] then stale[key], reply[#reply + 1] = true, key end
  end
  for _, entry in ipairs(gone) do reply[#reply + 1] = entry end
  for i = revisions.first, revisions.last, 2 do
    if string.sub(redis.call('HGET', state, ARGV[i]) or '', 1, 8) ~= ARGV[i + 1] then refuse(ARGV[i]) end
  end
  for i = claims.first, claims.last, 3 do
    local score = redis.call('ZSCORE', seen, ARGV[i + 1])
    if score and tonumber(score) > tonumber(ARGV[i + 2]) then refuse(ARGV[i]) end
  end
  if #reply > 2 then
    redis.call('HINCRBY', progress, 'conflicts', #reply - 2 - #gone)
    return reply
  end
end
local effects = read_effects(5)
local refusal = refuse_effects(effects)
if refusal then return refusal end

local acked = call_with(ids, 'XACK', stream, group)
if is_inbox then call_with(ids, 'XDEL', stream) else redis.call('HINCRBY', progress, 'settled', acked) end
handled = math.min(handled, acked)
redis.call('HSET', receipts, consumer, receipt)
redis.call('HINCRBY', counts, consumer, handled)
redis.call('HINCRBY', progress, 'handled', handled)
if duplicates ~= '0' then redis.call('HINCRBY', progress, 'duplicates', duplicates) end
if effects.outputs[1] then redis.call('HDEL', progress, 'waiting') end
write_effects(effects)
return {'ok', int(micros())}
