// Package store is all that ticklane says to Redis about records: it spells the
// keys, and has one typed function around each script. What lies on a record's
// path returns a [Call], to be sent in a round; the rest waits for its reply. Every
// write can be sent twice, as it is when a reply is lost, and takes effect once.
//
// docs/format.md has the form of a key, and all that a publisher needs. The rest is here.
// An outbox's path is TOPIC/GROUP/@DESTINATION, or TOPIC/GROUP/@@OUTPUT for EmitAs.
//
// # The parts of a topic's home
//
//   - meta, a hash: id, format, members_format, ready, generation (the open one), oldest, retired,
//     tags:GENERATION, had:N, keep_bytes, keep_ms, framed, paused and trim_plain. For the silence it has
//     watched (µs), sealed_fed (µs of the last frame before a reshard) and plain_fed ("LAST_ID SEEN_µs ARRIVED_µs").
//   - groups, a hash: name to "MODE GENERATION START_µs LAST_ENTRY_BEFORE_START running|paused".
//   - marks, a hash: the marks of publishers of plain entries, and those that a reshard found.
//   - outputs and expected, sets: GROUP/OUTPUT, and groups that were sent records before they existed.
//   - settings and group:NAME:settings, hashes.
//   - group:NAME:GENERATION:roster and :crossed, hashes: an ordered group's roster, and its shards that a reshard has copied.
//   - group:NAME:live, :counts and :receipts, hashes: a competing group's consumers. Its task lies beside them.
//   - group:NAME:acked, a sorted set: the ranges of entries that a competing group has committed,
//     each as its last and first ID with 20 digits a number.
//   - group:NAME:GENERATION:members, group:NAME:consumers and router:members, sets that are reserved: see [Group.Reserve].
//   - router:*: the router's task, its roster, and the groups that bring decoders.
//   - wake, a channel: see [Topic.WakeChannel].
//
// # The parts of a shard
//
//   - log, a stream of frames. A sealed one ends with an entry "sealed".
//   - head, a hash: the topic's id; bytes, count and hash of the log's end; trimmed, and last_trimmed with
//     the time of what went last; keep_bytes, keep_ms, paused and sealed; fed ("BYTES TIME_µs"), the last
//     published frame before a routed or addressed one; and deleted:GROUP, the count when that group was deleted.
//   - cursors, a hash: group to "BYTES COUNT HASH", its checkpoint. The count can run on into the next frame.
//   - marks, a hash: producer to "DEADLINE_s POSITION". A deadline of 0 is never.
//   - group:NAME:*: an ordered group's task.
//
// # The parts of a task
//
// A task is what one commit writes to.
//
//   - lease, a hash: token, member, name, epoch and deadline (ms).
//   - progress, a hash: the last commit and when it was committed (s), counters, why the task is waiting,
//     halted or torn, and the tokens of its unclosed sessions. The router has its cursor, when that was
//     routed_at, and the offset of a stream that was begun anew.
//   - state, a hash: key to 8 random bytes that are new at each write, a uvarint version, and the state.
//   - rows, a sorted set with score 0: a field with the key, the row's name with each 00 as 00 01, then 00 00
//     and the value. An index entry has ff ff and a field with its term before that.
//   - timers, a hash: key to its timers, each with its time in µs and the minor part of its ID in 8 bytes
//     each, and the fields name and value.
//   - due, a sorted set: keys, scored by their first timer's time, or by 2⁵³ while they have parked records.
//   - seen, a sorted set: a field with the key, then an idempotency key. The score is its first time, in ms.
//   - parked, a hash: record ID to message.
//   - dead, a stream: entries with a message as letter.
//   - inbox, a stream: the requests revive, retry and drop, each with a message. A competing group's also has
//     addressed records, as key, value and after, and a revive for each record of an entry with many.
//
// A record's ID is GENERATION×10000+SHARD, a dash, and its number in the shard from 1. A timer's starts with 0.
// A message is a JSON object with id, created, key, value, ext, fields (a plain entry's names and values in
// turn), attempts, reason, failed, held and trials. Its bytes are in base64.
//
// An outbox is an output with one group, mover, whose members publish it under the producer outbox:ID:SHARD:N.
// A position there is the generation × 2⁴⁸ plus a count of bytes, and then the outbox's running hash. On one
// server each append checks the mover's commit, and each commit the appends, so that a failover cannot take
// back one without the other.
package store
