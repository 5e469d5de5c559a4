-- A producer's mark is "<deadline in s, or 0> <position>" in a hash. An append
-- moves it from one position to the next, or else is refused.
-- ARGV   the hash   producer   position before   position after   seconds to keep it, or 0   "1" for a mover
--        a witness: the hash, or 0 for none, its field, and the receipt that this must have reached
local mark = {key = key(), producer = arg(), before = arg(), after = arg(), keep = tonumber(arg()), is_mover = arg() == '1'}
local witness, witness_field, witness_receipt, now = key(), arg(), arg(), micros()
local found = string.match(redis.call('HGET', mark.key, mark.producer) or '0 ', ' (.*)')

local function write_mark()
  local seconds = math.floor(now / 1000000)
  redis.call('HSET', mark.key, mark.producer, int(mark.keep == 0 and 0 or seconds + mark.keep) .. ' ' .. mark.after)
  if mark.before ~= '' then return end
  -- Each new producer clears away a few that have expired.
  for _, producer in ipairs(redis.call('HRANDFIELD', mark.key, 8)) do
    local ends = tonumber(string.match(redis.call('HGET', mark.key, producer), '^%d+'))
    if ends > 0 and ends < seconds then redis.call('HDEL', mark.key, producer) end
  end
end

if witness then
  local token, number = string.match(witness_receipt, '(.*):(%d+)')
  local holder, commits = string.match(redis.call('HGET', witness, witness_field) or '', '(.*):(%d+)')
  if holder ~= token or tonumber(commits) < tonumber(number) then return {'rewound'} end
end
-- A repeat writes too, so that a WAIT after it covers the first.
if found == mark.after then
  allow_when_full(mark.key)
  write_mark()
  return {'ok'}
end
if found ~= mark.before then return {'moved', found} end
local forbidden = denied('HSET', mark.key, 'f', '')
if forbidden then return redis.error_reply('NOPERM ' .. forbidden) end
