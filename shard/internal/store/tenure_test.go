package store

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openTenure returns the first tenure on a new topic of one shard.
func openTenure(t *testing.T) *Tenure {
	t.Helper()
	topic, err := Open(t.Context(), redistest.Client(t, redistest.Addr(t)), "orders", 1)
	check(t, err)
	g, err := topic.Register(t.Context(), "billing", false, Start{})
	check(t, err)
	check(t, topic.rdb.HSet(t.Context(), g.Leases()[0], "token", "first").Err())
	n, err := g.Lane(0).Open(t.Context(), "first", time.Hour)
	check(t, err)
	return n
}

func handledOn(t *testing.T, n *Tenure) int64 {
	t.Helper()
	progress, err := n.Topic.Progress(t.Context(), false, n.Lane)
	check(t, err)
	return progress[0].Handled
}

func TestCommitOfFiftyThousandKeysLandsWhole(t *testing.T) {
	n := openTenure(t)
	var changes wire.Changes
	for i := range 50_000 {
		changes.States = append(changes.States, wire.State{Key: strconv.Itoa(i), Value: []byte("state")})
	}
	check(t, n.Commit(t.Context(), &changes, nil))
	if got := n.Topic.rdb.HLen(t.Context(), n.key(partState)).Val(); got != 50_000 {
		t.Errorf("%d states were written", got)
	}
}

func TestCommitIsMadeOnceOrNotAtAll(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(n *Tenure, changes *wire.Changes)
		want  error
	}{
		"resent":              {func(n *Tenure, _ *wire.Changes) { n.commits-- }, nil},
		"after a lost commit": {func(n *Tenure, _ *wire.Changes) { n.commits++ }, ErrRewound},
		"of a lost entry":     {func(_ *Tenure, ch *wire.Changes) { ch.Last = wire.Position{Bytes: 9, Count: 1, Hash: "h"} }, ErrRewound},
		"by a former owner":   {func(n *Tenure, _ *wire.Changes) { n.Topic.rdb.HSet(t.Context(), n.key(partLease), "token", "next") }, ErrFenced},
		"to another topic":    {func(n *Tenure, _ *wire.Changes) { n.Topic.id = "other" }, ErrLost},
	} {
		t.Run(name, func(t *testing.T) {
			n, changes := openTenure(t), wire.Changes{Handled: 1}
			check(t, n.Commit(t.Context(), &changes, nil))
			id := n.Topic.id
			c.spoil(n, &changes)
			err := n.Commit(t.Context(), &changes, nil)
			if n.Topic.id = id; !errors.Is(err, c.want) || handledOn(t, n) != 1 {
				t.Errorf("got %v, with %d handled; want %v and 1", err, handledOn(t, n), c.want)
			}
		})
	}
}
