-- Tells how full a slot's server is.
-- KEYS   1 meta
-- Reply  "ok", the bytes in use, their limit or 0, and "1" if the server is full and tells neither
--#include reserve
local used, most = memory()
if not used and redis.call('EXISTS', KEYS[1]) == 1 then use_reserve(KEYS[1], 'version') end
return {'ok', int(used or 0), int(most or 0), spent > 0 and '1' or '0'}
