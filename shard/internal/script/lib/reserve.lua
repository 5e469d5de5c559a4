-- What passes data on may use a reserve beyond maxmemory: a tenth of that, and at least 16 MiB. Each use ends at
-- a share of it, so that a later stage always finds room, and so frees what waits for it. The last quarter is for
-- the requests themselves, which the server holds before it can refuse them.
local PILES, COPIES, GROWTH = 1 / 4, 1 / 2, 3 / 4
local reserve, spent, is_measured = 2 ^ 24, 0, false

-- Returns the bytes that count against maxmemory, and that limit, unless the server does not tell.
local function memory()
  local is_known, may = pcall(redis.acl_check_cmd, 'INFO', 'memory') -- a denial would be logged each time
  local info = (may or not is_known) and redis.pcall('INFO', 'memory')
  local function figure(name) return type(info) == 'string' and tonumber(string.match(info, '\n' .. name .. ':(%d+)') or '') end
  if figure('maxmemory') then return figure('used_memory') - (figure('mem_not_counted_for_evict') or 0), figure('maxmemory') end
end

-- Does what allow_when_full does, and finds how much of the reserve is spent. The field must exist.
local function use_reserve(hash, field)
  local refusal = redis.pcall('HSETNX', hash, field, '')
  if type(refusal) ~= 'table' then return end
  allow_when_full(hash)
  if not string.find(refusal.err, 'OOM') then return end
  local used, most = memory()
  reserve = math.max(reserve, (most or 0) / 10)
  is_measured, spent = used ~= nil, used and (used - most) / reserve or PILES
end
