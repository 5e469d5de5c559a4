package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/internal/inspect"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// A Key has at most maxListed waiting records, and as many dead letters.
	maxListed = 100
	// Its latest records are looked for in the last searchedBytes of its shard, or the last searchedEntries of the plain stream.
	searchedBytes, searchedEntries = 64 << 20, 1000
)

// A Key is all that a group has of one. Its parts are read one after another.
type Key struct {
	// Shard is -1 in a competing group, which has no owners, timers or waiting records either.
	Shard int
	Owner string
	// State is nil if there is none, and Expires is zero unless it is to be deleted.
	State   *State
	Expires time.Time
	Timers  []Timer
	// Waiting and Dead are the first of so many.
	Waiting                 []Record
	Dead                    []admin.DeadLetter
	WaitingCount, DeadCount int
	// Latest are the last of its records, oldest first. Partial is set if the search for them has ended early.
	Latest  []Record
	Partial bool
	// Settled is a time before which none of its records will be added, or read by the group.
	Settled time.Time
}

// A KeyQuery asks for a Key.
type KeyQuery struct {
	Key string
	// Latest is how many of its records are wanted. None is looked for before Since, which may be what a Key had as Settled.
	Latest int
	Since  time.Time
	// Has tells the plain entries that are the key's, in a competing group.
	Has func(PlainEntry) bool
}

// A Timer is one that waits.
type Timer struct {
	Name  string
	At    time.Time
	Value []byte
}

// A Record is one of a key's.
type Record struct {
	ID     shard.ID
	Time   time.Time
	Value  []byte
	Fields map[string]string
	// Timer is the name of the one that it is.
	Timer     string
	Addressed bool
	// Unread is set if the group has yet to come to it.
	Unread bool
	// These tell of the failures of one that waits.
	Attempts int
	Reason   string
}

func recordOf(m *wire.Message) Record {
	return Record{
		ID: m.ID, Time: m.Created, Value: m.Value, Fields: m.EntryFields(), Timer: m.Ext.Timer(), Addressed: m.Ext.Addressed(),
		Attempts: m.Attempts, Reason: m.Reason,
	}
}

// Key describes one.
func (a *Admin) Key(ctx context.Context, group string, q KeyQuery) (k Key, err error) {
	err = a.inspected.WithGroup(ctx, "inspect a key of", group, func(g *topology.Group) error {
		if err := g.Topic.Look(ctx, g.Slots()...); err != nil {
			return err
		}
		own := task.OfKey(g, q.Key)
		if err := cmp.Or(k.readStored(ctx, own, q.Key), k.readDead(ctx, own, q.Key)); err != nil {
			return err
		}
		if g.Competing() {
			return k.readEntries(ctx, g.Topic, q)
		}
		run := own.Current()
		return k.readShard(ctx, run.Shard(wire.HashOf(q.Key).Among(run.In.Shards)), q)
	})
	slices.Reverse(k.Latest)
	return k, err
}

func (k *Key) readDead(ctx context.Context, own task.Task, key string) error {
	for letter, err := range own.DeadOf(ctx, key) {
		if err != nil {
			return err
		}
		k.Dead, k.DeadCount = appendListed(k.Dead, admin.DeadLetter(inspect.LetterOf(letter))), k.DeadCount+1
	}
	return nil
}

func appendListed[T any](list []T, one T) []T {
	if len(list) == maxListed {
		return list
	}
	return append(list, one)
}

func (k *Key) readStored(ctx context.Context, own task.Task, key string) error {
	states, stored, err := own.Load(ctx, []string{key}, true, true, 0)
	if err != nil {
		return err
	}
	if states[0] != "" {
		k.State = new(stateOf(key, states[0]))
	}
	timers, err := wire.DecodeTimers(stored[0])
	for _, t := range timers {
		if t.Name == wire.Expiry {
			k.Expires = t.At.Time()
		} else {
			k.Timers = append(k.Timers, Timer{t.Name, t.At.Time(), t.Value})
		}
	}
	return err
}

func (k *Key) readEntries(ctx context.Context, t *topology.Topic, q KeyQuery) error {
	entries, err := plain.Sample(ctx, t.Client, t.Name, searchedEntries)
	for _, e := range entries {
		if len(k.Latest) < q.Latest && q.Has(PlainEntry{e.Fields, wire.TimeOf(e.ID)}) {
			k.Latest = append(k.Latest, recordOf(new(e.Message())))
		}
	}
	k.Shard, k.Partial = wire.Plain, len(k.Latest) < q.Latest && len(entries) == searchedEntries
	return err
}

func (k *Key) readShard(ctx context.Context, s task.Shard, q KeyQuery) error {
	holders, err := coordinator.Holders(ctx, s.Topic.Client, s.Pool())
	if err != nil {
		return err
	}
	k.Shard, k.Owner = s.Number, holders[s.Number-s.In.First()].Name
	for m, err := range s.ParkedOf(ctx, q.Key) {
		if err != nil {
			return err
		}
		k.Waiting, k.WaitingCount = appendListed(k.Waiting, recordOf(&m)), k.WaitingCount+1
	}
	return k.readLatest(ctx, s, q)
}

// readLatest goes back through the key's stream in each generation.
func (k *Key) readLatest(ctx context.Context, s task.Shard, q KeyQuery) error {
	checkpoint, err := s.Checkpoint(ctx)
	head, headErr := log.ReadHead(ctx, s.Slot)
	if err := cmp.Or(err, headErr); err != nil {
		return err
	}
	searched := 0
	for _, in := range slices.Backward(s.Generations()) {
		unread := func(count uint64) bool {
			return in.Stamp > s.In.Stamp || in.Stamp == s.In.Stamp && count > checkpoint.Count
		}
		for e, err := range (log.Stream{Generation: in, Shard: wire.HashOf(q.Key).Among(in.Shards)}).Backward(ctx, head) {
			k.Partial = searched >= searchedBytes
			if err != nil || k.Partial || e.Appended.Before(q.Since) {
				return err
			}
			searched += len(e.Records) + wire.EntryCost
			found := recordsOf(e, q.Key, s.Group.Name, unread)
			if k.Settled.IsZero() || len(found) > 0 && found[0].Unread {
				k.Settled = e.Appended
			}
			if k.Latest = append(k.Latest, found...); len(k.Latest) >= q.Latest {
				k.Latest = k.Latest[:q.Latest]
				return nil
			}
		}
	}
	return nil
}

// recordsOf returns those of a frame that a group gets for a key, the newest first.
func recordsOf(e log.Entry, key, group string, unread func(count uint64) bool) (records []Record) {
	var r wire.Record
	for id, _, ok := e.Next(&r); ok; id, _, ok = e.Next(&r) {
		if string(r.Key) == key && cmp.Or(r.Ext.Addressee(), group) == group {
			record := recordOf(&wire.Message{ID: id, Created: r.Ext.Time(e.Appended), Value: r.Value, Ext: r.Ext})
			record.Unread = unread(e.End.Count - uint64(e.Count))
			records = append(records, record)
		}
	}
	slices.Reverse(records)
	return records
}
