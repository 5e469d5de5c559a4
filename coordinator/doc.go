// Package coordinator shares numbered shards among the live members of a
// group, with no leader: each shard has at most one [Lease] in Redis, the
// shards are spread evenly, and a join or a departure moves as few as possible.
//
// A lease alone excludes nobody. A paused member can outlive its lease and
// wake without knowing it, so whatever must have one writer has to check the
// lease's token in the same Redis script that writes:
//
//	if string.match(redis.call('HGET', pool, shard) or '', '%S+') ~= token then return 'fenced' end
//
// Deadlines are kept on Redis's clock and decide only when a shard may be
// taken over. The members' wall clocks are never read.
//
// Because safety does not rest on time, a member need not wait for a dead one's
// leases to run out. Each keeps a subscription, which Redis ends when its
// process does. A member whose subscription is missed twice, by one whose own
// was unbroken, loses its leases at once; if it was alive after all, it rejoins.
// A frozen or cut-off member keeps its subscription, and so its leases for a TTL.
//
// On a Redis Cluster, a master that leaves a call unanswered is skipped until it
// answers a PING or is replaced, so the leases on the other masters are kept.
// That needs a client with ContextTimeoutEnabled, as a private one is.
//
// An ACL must allow EVAL, EVALSHA, TIME, HMGET, HGETALL, HVALS, HSET and
// HDEL. Without SUBSCRIBE, PUBLISH and PUBSUB NUMSUB on the channels that start
// with the roster's key, changes are noticed at the next heartbeat and a dead
// member's shards move only when its leases run out.
package coordinator
