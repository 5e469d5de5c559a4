-- Looks for a command that this user may not call. A script that met one
-- halfway could not take back what it had written.
-- KEYS   1 any key of the topic
-- ARGV   commands with their arguments, KEY standing for the key
-- Reply  "ok", then the commands that are denied
local reply = {'ok'}
for _, line in ipairs(redis.acl_check_cmd and ARGV or {}) do
  local words = {}
  for word in string.gmatch(line, '%S+') do words[#words + 1] = word == 'KEY' and KEYS[1] or word end
  if not redis.acl_check_cmd(unpack(words)) then reply[#reply + 1] = words[1] end
end
return reply
