-- Makes one small write that a member needs in order to start, even on a full
-- server, which only a running member can empty.
-- KEYS   1 meta   2 the key to write
-- ARGV   the command and its arguments after the key
-- Reply  "ok"
allow_when_full(KEYS[1])
redis.call(ARGV[1], KEYS[2], unpack(ARGV, 2))
return {'ok'}
