-- Brings a slot up to some wishes, unless it has changed since it was read. A reshard is only this.
-- KEYS   1 meta   2.. those that are written
-- ARGV   the version before   the one after   then writes, each a command, its key and a list of arguments.
--        Three commands are ticklane's own:
--          tell      the slot's members that there is news
--          now       sets a field of a log's head to the slot's time
--          destroy   a Redis group, if it exists
-- Reply  "ok" | "stale"
--#include news
local before, after, version = arg(), arg(), redis.call('HGET', KEYS[1], 'version') or ''
if version == after then return {'ok'} end
if version ~= before then return {'stale'} end
local why = denied('HSET', KEYS[1], 'f', '') or denied('UNLINK', KEYS[1]) or denied('XADD', KEYS[1], '*', 'f', '')
if why then return redis.error_reply('ERR ' .. why) end

allow_when_full(KEYS[1])
while at < #ARGV do
  local command, name, args = arg(), key(), list()
  if command == 'tell' then
    tell(name)
  elseif command == 'now' then
    redis.call('HSET', name, ARGV[args.first], redis.call('HGET', name, 'time') or 0)
  elseif command == 'destroy' then
    redis.pcall('XGROUP', 'DESTROY', name, ARGV[args.first])
  else
    redis.call(command, name, unpack(ARGV, args.first, args.last))
  end
end
return {'ok'}
