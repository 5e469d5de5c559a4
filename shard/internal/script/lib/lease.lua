-- Returns the token of a lease, as package coordinator stores it.
local function token_of(lease) return string.match(lease or '', '^%S+') end

-- Ends a shard's lease, if it has one. Its owner then commits nothing more, and starts again from what is stored.
local function oust(leases, shard, token)
  local rest = string.match(redis.call('HGET', leases, shard) or '', '^[^-]%S*( .*)')
  if rest then redis.call('HSET', leases, shard, token .. rest) end
end
