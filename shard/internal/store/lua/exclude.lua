-- Keeps the members of format 1 out.
-- KEYS   1 meta   2.. their rosters
-- ARGV   topic id
-- Reply  "ok" | "lost"
--#include exclude
if redis.call('HGET', KEYS[1], 'id') ~= arg() then return {'lost'} end
allow_when_full(KEYS[1])
for i = 2, #KEYS do exclude(KEYS[i]) end
return {'ok'}
