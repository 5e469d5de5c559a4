-- Ends a task's lease, if it has one. Its owner then commits nothing more, and starts again from what is stored.
local function oust(lease, token)
  if redis.call('HEXISTS', lease, 'token') == 1 then redis.call('HSET', lease, 'token', token) end
end
