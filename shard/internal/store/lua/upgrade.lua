-- Moves some topics to format 2, unless a member that knows only format 1 is live.
-- A newer one has a version in its roster's entry, or is in both hashes of consumers.
-- ARGV   meta's field   the format, then any number of these, with k the number of a key:
--        "topic" k (meta, groups)   the number of groups
--        "roster" k   whose it is
--        "consumers" k (the old hash, the new)   whose they are
-- Reply  "ok" | "resharding" if the groups have changed | "old", a member and whose it is
--#include exclude
local field, format, now = arg(), arg(), micros() / 1000
local function listed(k) return to_map(redis.pcall('HGETALL', KEYS[k])) end -- none if it is excluded

for i = 3, #ARGV, 3 do
  local kind, k, detail = ARGV[i], tonumber(ARGV[i + 1]), ARGV[i + 2]
  if kind == 'topic' then
    if redis.call('EXISTS', KEYS[k]) == 0 or redis.call('HLEN', KEYS[k + 1]) ~= tonumber(detail) then return {'resharding'} end
  elseif kind == 'roster' then
    for _, value in pairs(listed(k)) do
      local deadline, entry = string.match(value, '^(%d+) (.*)$')
      local member = cjson.decode(entry)
      if tonumber(deadline) > now and not member.version then return {'old', member.name, detail} end
    end
  else
    for name, deadline in pairs(listed(k)) do
      if tonumber(deadline) > now and redis.call('HGET', KEYS[k + 1], name) ~= deadline then return {'old', name, detail} end
    end
  end
end

allow_when_full(KEYS[1])
for i = 3, #ARGV, 3 do
  local kind, k = ARGV[i], tonumber(ARGV[i + 1])
  for name, deadline in pairs(kind == 'consumers' and listed(k) or {}) do redis.call('HSET', KEYS[k + 1], name, deadline) end
  if kind == 'topic' then redis.call('HSET', KEYS[k], field, format) else exclude(KEYS[k]) end
end
return {'ok'}
