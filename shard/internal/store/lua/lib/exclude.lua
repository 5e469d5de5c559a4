-- Gives a roster of format 1 the wrong type, which ends any member that lists itself there.
local function exclude(roster)
  redis.call('UNLINK', roster)
  redis.call('SADD', roster, 'this topic is in format 2, and needs a newer ticklane')
end
