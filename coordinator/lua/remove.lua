-- Takes a member off the roster, and announces it as beat.lua does.
-- KEYS   1 the roster
-- ARGV   1 member ID
-- Reply  1 if it was listed, else 0
local removed = redis.call('HDEL', KEYS[1], ARGV[1])
if removed == 1 then redis.pcall('PUBLISH', KEYS[1], '') end
return removed
