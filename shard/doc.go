// Package shard processes records in order per key on Redis Streams.
//
// A [Publisher] routes each record by its key to one of a [Topic]'s shards.
// The processes that call [Consume] for one group share the shards, each with
// one owner, and keep a typed state for each key. In this ordered mode:
//
//   - A key's records are committed in the order in which they reached its shard.
//   - A record's effect on state, rows and outputs is committed exactly once.
//   - Only a shard's present owner can commit, and that rests on no clock.
//   - Nothing that was reported stored is dropped before every group has handled it.
//   - A key that fails or hangs delays no other, up to a budget of parked bytes.
//
// The promises end at Redis's edge. What a handler does elsewhere happens at
// least once, and a paused former owner may run it once more; [Record.ID] makes
// that idempotent. What Redis itself loses, by a failover or a flush, is
// reported where a trace remains, and cannot be brought back.
//
// A commit that an ACL or a key of the wrong type would stop writes nothing, and waits
// until that is mended. Should one fail midway all the same, its shard halts.
//
// With [Competing], the same handler runs in an ordinary Redis consumer group.
// Effects are still committed once, but a key's records have no order.
package shard
