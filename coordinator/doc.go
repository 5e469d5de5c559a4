// Package coordinator shares numbered shards among the live members of a
// group, with no leader: each shard has at most one [Lease] in Redis, the
// shards are spread evenly, and a join or a departure moves as few as possible.
//
// A lease alone excludes nobody. A paused member can outlive its lease and
// wake without knowing it, so whatever must have one writer has to check the
// lease's token in the same Redis script that writes:
//
//	if redis.call('HGET', leaseKey, 'token') ~= token then return 'fenced' end
//
// Deadlines are kept on Redis's clock and decide only when a shard may be
// taken over. The members' wall clocks are never read.
package coordinator
