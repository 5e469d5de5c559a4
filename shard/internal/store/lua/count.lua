-- Takes a competing group's first count of the plain stream: see audit.
-- KEYS   1 the plain stream
-- ARGV   group
-- Reply  "ok", entries added less those pending, length, last ID, the group's cursor
local added, length, last = stream_size(KEYS[1])
for _, flat in ipairs(redis.call('XINFO', 'GROUPS', KEYS[1])) do
  local info = to_map(flat)
  if info.name == ARGV[1] then return {'ok', int(added - info.pending), int(length), last, info['last-delivered-id']} end
end
return {'deleted'}
