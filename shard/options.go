package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/member"
	"github.com/ticklane/ticklane/shard/internal/redisgroup"
)

// An Option changes one member of a group.
type Option func(*config)

type config struct {
	engine.Policy
	member        member.Config
	decoderSource DecoderSource
	onDead        func(DeadLetter)
	onCommit      []func(Commit)
}

// Options returns one that stands for several.
func Options(opts ...Option) Option {
	return func(c *config) {
		for _, opt := range opts {
			opt(c)
		}
	}
}

// WithName labels the member, and is a competing consumer's name in XPENDING.
// It need not be unique. The default is the host's name and the process ID.
func WithName(name string) Option { return func(c *config) { c.member.Name = name } }

// From makes a new group start with what reached Redis at or after t, rather
// than with all that is retained. It has no effect on a group that exists.
func From(t time.Time) Option { return func(c *config) { c.member.Start = member.Start{Time: t} } }

// FromEntry makes a new group start with this entry of the plain stream. It gets all of the publishers' records that are retained.
func FromEntry(id ID) Option { return func(c *config) { c.member.Start = member.Start{Entry: id} } }

// FromNow is From the moment when the group is created, on Redis's clock.
func FromNow() Option { return func(c *config) { c.member.Start = member.Start{Now: true} } }

// Drain makes Consume return once the whole group has finished the records that were stored when it began, what
// they emit, and the timers that are then due. It tries held records afresh, and tells [OnDead] of each that stays held.
func Drain() Option { return func(c *config) { c.member.Drain = true } }

// WithDrainDelay makes [Drain] wait also for the timers that are due within d of the group's catching up.
func WithDrainDelay(d time.Duration) Option { return func(c *config) { c.member.DrainDelay = d } }

// WithLease sets how long a frozen or cut-off member keeps its shards: 2 s by
// default, and at least 100 ms.
func WithLease(d time.Duration) Option { return func(c *config) { c.member.Lease = d } }

// WithGrace sets how long Consume may take to return, or to hand a shard over:
// 10 s by default. Running calls get three quarters of it.
func WithGrace(d time.Duration) Option { return func(c *config) { c.member.Grace = d } }

// WithDecoder says how to read the plain stream, whose entries otherwise need
// the field key. One router serves all of a topic's ordered groups,
// so their decoders must agree; members without one leave the routing to them.
func WithDecoder(decode Decoder) Option { return WithMultiDecoder(decode.multi()) }

// WithMultiDecoder is [WithDecoder] for entries that hold many records.
func WithMultiDecoder(decode MultiDecoder) Option {
	return WithDecoderSource(func(context.Context, *Topic, *zap.Logger) (MultiDecoder, func(), error) {
		return decode, func() {}, nil
	})
}

// WithDecoderSource is [WithMultiDecoder] for a decoder that depends on the topic, as on its settings.
func WithDecoderSource(open DecoderSource) Option { return func(c *config) { c.decoderSource = open } }

// WithConcurrency sets how many calls run at once in one shard, or in a competing
// consumer: 1 by default, at most 4,096. A call that has run
// for a second no longer counts, so that a key that hangs delays no other; at
// most 64 calls a shard run on uncounted like that.
func WithConcurrency(n int) Option { return func(c *config) { c.Concurrency = n } }

// WithBatch sets how many records one call of [ConsumeBatches] gets at most, and how long
// the first of them may wait for more: 1,000 by default, at most 100,000, and no wait.
// A batch of large records is smaller: it has about a KiB for each record that it may have.
// So is one that follows large states or effects.
func WithBatch(size int, linger time.Duration) Option {
	return func(c *config) { c.BatchSize, c.BatchLinger = size, linger }
}

// WithShortestTimer sets the shortest timer that fires at the same place among its key's records in a backlog as it
// does live: a second by default. For that, a key's records in one batch were stored less than d and the
// linger apart. With 0 they can be any time apart, which makes the batches of a slow topic's backlog larger.
func WithShortestTimer(d time.Duration) Option { return func(c *config) { c.ShortestTimer = d } }

// WithStateTTL deletes the state of a key that has no timer, and has had no record or timer for d, which is at least a second.
// That goes by the records' times, so a backlog gives the same result. The key's rows stay. A state that was
// stored without this option counts from when a member finds it, at its start or within an hour. A shorter d applies
// from each key's next record. It needs an ordered group.
func WithStateTTL(d time.Duration) Option { return func(c *config) { c.StateTTL = d } }

// WithTimeout sets after how long a call has failed: 30 s by default. It is
// checked every 50 ms. The key runs again only once the call has returned.
func WithTimeout(d time.Duration) Option { return func(c *config) { c.Timeout = d } }

// WithAttempts sets after how many failures, or deliveries to competing
// consumers, a record is dead: 5 by default.
func WithAttempts(n int) Option { return func(c *config) { c.Attempts = n } }

// WithBackoff sets the pause after a record's first failure, which doubles up
// to a limit: 250 ms and 30 s by default.
func WithBackoff(first, limit time.Duration) Option {
	return func(c *config) { c.MinBackoff, c.MaxBackoff = first, limit }
}

// SkipDead lets a key go on past its dead record. By default the key is held,
// and the record is retried at the slowest pace until it succeeds or is dropped.
// A competing group always skips.
func SkipDead() Option { return func(c *config) { c.Skip = true } }

// OnDead sets a function that is told of each dead record, after the commit
// that lists it. It holds up the shard, and may be called concurrently.
func OnDead(f func(DeadLetter)) Option { return func(c *config) { c.onDead = f } }

// WithIdempotencyWindow sets for how long after a record reached Redis its
// idempotency key makes others repeats: an hour by default.
func WithIdempotencyWindow(d time.Duration) Option {
	return func(c *config) { c.Window = d }
}

// WithParkedBudget sets how many bytes of records may wait behind a shard's
// failing or running keys before the whole shard waits: 16 MiB by default. Each
// record counts 256 bytes more than its size. Past that, those that wait for the router are kept in Redis only.
func WithParkedBudget(bytes int) Option {
	return func(c *config) { c.ParkedBytes = bytes }
}

// WithCommitEvery sets how long an ordered member's work may stay uncommitted while nothing waits for it: 100 ms
// by default, at most a minute. A changed state is written once in that time, and is as much behind for its readers. A commit
// goes at once for an output, a failed or addressed record, a timer that is due sooner, a drain or a handover, and with 0 for all.
func WithCommitEvery(d time.Duration) Option { return func(c *config) { c.CommitEvery = d } }

// WithCache sets about how many bytes of idle states a member keeps in memory, and as many of rows: 32 MiB by default.
func WithCache(bytes int) Option { return func(c *config) { c.CacheBytes = bytes } }

// Competing makes the group a Redis consumer group on the plain stream, which
// hands each entry to whoever asks first. A group keeps the mode that it began with.
//
// A batch is committed at once, so a call that hangs delays the rest of its batch until it times out.
// Every delivery of an entry counts as an attempt, also one that was handed back. Entries that XGROUP
// SETID delivers again are acknowledged without effect. Two processes with one name still commit each
// effect once, but may both handle a batch. A state that cannot be decoded ends the consumer.
// A consumer that has left is removed from the Redis group once it has nothing pending.
func Competing() Option { return func(c *config) { c.member.Competing = true } }

// Adopt makes a new group take over the Redis group of its name on the plain stream, in place of [From].
//
// An ordered group gets that one's pending entries, at most 100,000, and then those that it has yet to read. The Redis group is
// left as it is, and its consumers must have stopped: Consume waits until they have been quiet for 10 s, and fails if
// they read meanwhile. A competing member joins the Redis group, and shares the entries with its consumers.
func Adopt() Option { return func(c *config) { c.member.Adopt = true } }

// WithCount sets how many entries a competing consumer reads at once: 100 by
// default, at most 10,000.
func WithCount(n int) Option { return func(c *config) { c.member.Count = n } }

// WithBlock sets how long a competing consumer waits for new entries before it
// looks for some to claim: 250 ms by default. It looks at least every 2 s.
func WithBlock(d time.Duration) Option { return func(c *config) { c.member.Block = d } }

// ClaimAfter sets after how long a silent competing consumer's entries go to
// another: 30 s by default, from 100 ms to 12 hours.
func ClaimAfter(d time.Duration) Option { return func(c *config) { c.member.ClaimAfter = d } }

// Member returns what some options make of a member. It is a method so that package shardtest can reach it.
func (config) Member(opts []Option, log *zap.Logger) (member.Config, error) {
	c, err := newConfig(opts, log)
	return c.member, err
}

func newConfig(opts []Option, log *zap.Logger) (config, error) {
	host, _ := os.Hostname() // the name is only a label
	c := config{Policy: engine.DefaultPolicy, member: member.Config{
		Name:  fmt.Sprintf("%s-%d", host, os.Getpid()),
		Lease: coordinator.DefaultTTL, Grace: 10 * time.Second,
		OnLease: func(int, bool) {},
		Count:   100, Block: 250 * time.Millisecond, ClaimAfter: 30 * time.Second,
	}}
	Options(opts...)(&c)
	m, p := &c.member, &c.Policy
	const day = 24 * time.Hour
	err := errors.Join(
		engine.CheckName("member", m.Name),
		within("the lease", m.Lease, 100*time.Millisecond, day),
		within("the grace period", m.Grace, time.Millisecond, day),
		within("the concurrency", p.Concurrency, 1, 4096),
		within("the batch's size", p.BatchSize, 1, 100_000),
		within("the batch's linger", p.BatchLinger, 0, time.Minute),
		within("the shortest timer", p.ShortestTimer, 0, 365*day),
		within("the states' time to live", cmp.Or(p.StateTTL, time.Second), time.Second, 100*365*day),
		within("the time-out", p.Timeout, time.Millisecond, 365*day),
		within("the number of attempts", p.Attempts, 1, 1_000_000),
		within("the first back-off", p.MinBackoff, time.Microsecond, day),
		within("the longest back-off", p.MaxBackoff, p.MinBackoff, day),
		within("the idempotency window", p.Window, time.Millisecond, 365*day),
		within("the time between commits", p.CommitEvery, 0, time.Minute),
		within("the parked budget", p.ParkedBytes, 1, 1<<30),
		within("the cache", int64(p.CacheBytes), 0, 1<<40),
		within("the count", m.Count, 1, 10_000),
		within("the time to block", m.Block, time.Millisecond, time.Hour),
		within("the time before a claim", m.ClaimAfter, 100*time.Millisecond, redisgroup.Forever/2),
	)
	if time.Until(m.Start.Time) > time.Minute {
		err = errors.Join(err, fmt.Errorf("a group cannot start in the future (%s)", m.Start.Time.Format(time.RFC3339)))
	}
	if m.Competing && p.StateTTL > 0 {
		err = errors.Join(err, errors.New("states expire only in an ordered group, since a competing one has no timers"))
	}
	if m.Drain {
		c.CommitEvery = 0
	}
	m.Policy, m.Log = c.Policy, log.With(zap.String("member", m.Name))
	m.Report = observer{m.Log, c.onDead, c.onCommit}.report
	return c, err
}

func within[T ~int | ~int64](what string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("%s (%v) must be from %v to %v", what, value, least, most)
	}
	return nil
}
