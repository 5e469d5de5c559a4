-- Writes a page of a slot's new keys, unless the slot is complete. Any number of upgrades write the same.
-- KEYS   1 meta   2 how many pages each upgrade has written   3.. those that are written
-- ARGV   the upgrade's name   the page's number   then writes: a command, the number of its key, that of its arguments, and those
-- Reply  "ok" | "complete" | "rewound" if an earlier page is missing
if redis.call('HGET', KEYS[1], 'format') == '3' then return 'complete' end
local written = tonumber(redis.call('HGET', KEYS[2], ARGV[1]) or 0)
if written == tonumber(ARGV[2]) then return 'ok' end
if written + 1 ~= tonumber(ARGV[2]) then return 'rewound' end
redis.call('HSET', KEYS[2], ARGV[1], written) -- which a full server refuses
local i = 3
while i <= #ARGV do
  local last = i + 2 + ARGV[i + 2]
  local reply = redis.pcall(ARGV[i], KEYS[tonumber(ARGV[i + 1])], unpack(ARGV, i + 3, last))
  if type(reply) == 'table' and reply.err and not string.find(reply.err, 'equal or smaller') then return reply end
  i = last + 1
end
if redis.call('HGET', KEYS[1], 'format') == '3' then redis.call('UNLINK', KEYS[2]) else redis.call('HSET', KEYS[2], ARGV[1], ARGV[2]) end
return 'ok'
