-- Moves a dead letter into its lane's inbox, unless someone else just has.
-- KEYS   1 dead   2 inbox
-- ARGV   its ID in the dead-letter stream   the letter
-- Reply  "ok"
if redis.call('XDEL', KEYS[1], ARGV[1]) == 1 then redis.call('XADD', KEYS[2], '*', 'revive', ARGV[2]) end
return {'ok'}
