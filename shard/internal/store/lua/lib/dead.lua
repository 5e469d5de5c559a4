-- Adds letters to a lane's dead-letter stream, which keeps the latest 64 MiB.
-- An entry's ID is the size of all letters so far.
local function bury(progress, dead, letters)
  if letters.size == 0 then return end
  local bytes
  for i = letters.first, letters.last do
    bytes = redis.call('HINCRBY', progress, 'dead_bytes', #ARGV[i])
    redis.call('XADD', dead, int(bytes) .. '-0', 'letter', ARGV[i])
  end
  local evicted = redis.call('XTRIM', dead, 'MINID', int(math.max(0, bytes - 67108864)) .. '-0')
  redis.call('HINCRBY', progress, 'dead_evicted', evicted)
end
