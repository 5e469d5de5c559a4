-- Tells the readers of some streams what a read cannot.
-- KEYS   1 head   2.. the streams
-- ARGV   a list of the streams' names   how many bytes of each have been read
-- Reply  "ok", the stamp of the open layout, and for each stream its end and whether a frame follows those bytes
local names = list()
local stored = redis.call('HMGET', KEYS[1], 'layout', unpack(ARGV, names.first, names.last))
local reply = {'ok', stored[1] or ''}
for s = 1, names.size do
  local ending, read = stored[1 + s] or '', tonumber(arg())
  local more = tonumber(string.match(ending, '^%d+') or 0) > read and redis.call('XRANGE', KEYS[1 + s], int(read + 1) .. '-0', '+', 'COUNT', 1)[1]
  reply[2 * s + 1], reply[2 * s + 2] = ending, more and '1' or '0'
end
return reply
