-- Keeps all members out of some topics, unless one is live. Those of format 1 cannot list themselves
-- in a key of the wrong type, and later ones refuse a topic without members_format.
-- KEYS and ARGV come in pairs, any number of these:
--        meta, groups                              "topic"       the number of groups
--        the roster of format 1, that of 2         "roster"      whose it is
--        the consumers of format 1, those of 2     "consumers"   whose they are
-- Reply  "ok" | "changed" if the groups have | "live", a member and whose it is
local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000

local function listed(key)
  local flat, map = redis.call('TYPE', key).ok == 'hash' and redis.call('HGETALL', key) or {}, {}
  for i = 1, #flat, 2 do map[flat[i]] = flat[i + 1] end
  return map
end

local function live_member(key)
  for name, value in pairs(listed(key)) do
    local deadline, entry = string.match(value, '^(%d+) ?(.*)$')
    if tonumber(deadline) > now then return entry ~= '' and cjson.decode(entry).name or name end
  end
end

for i = 1, #KEYS, 2 do
  if ARGV[i] == 'topic' then
    if redis.call('HGET', KEYS[i], 'format') == '3' then return {'ok'} end
    if redis.call('EXISTS', KEYS[i]) == 0 or redis.call('HLEN', KEYS[i + 1]) ~= tonumber(ARGV[i + 1]) then return {'changed'} end
  else
    local member = live_member(KEYS[i]) or live_member(KEYS[i + 1])
    if member then return {'live', member, ARGV[i + 1]} end
  end
end

for i = 1, #KEYS, 2 do
  if ARGV[i] == 'topic' then
    if redis.call('HEXISTS', KEYS[i], 'id') == 1 then redis.call('HDEL', KEYS[i], 'members_format') end
  else
    -- A consumer that is not listed would be taken for another program's.
    for name, deadline in pairs(ARGV[i] == 'consumers' and listed(KEYS[i]) or {}) do redis.call('HSET', KEYS[i + 1], name, deadline) end
    redis.call('UNLINK', KEYS[i])
    redis.call('SADD', KEYS[i], 'this topic is in format 2, and needs a newer ticklane')
  end
end
return {'ok'}
