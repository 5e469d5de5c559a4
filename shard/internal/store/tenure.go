package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	openScript   = newScript("open", "log")
	commitScript = newScript("commit", "log", "dead", "effects")
)

// A Tenure is one owner's time on one shard. It is not safe for concurrent use.
type Tenure struct {
	Lane
	// Checkpoint is where the tenure began.
	Checkpoint wire.Position
	// Opens counts the tenures, with this one, since one made progress.
	Opens int
	// Finished is set if an earlier tenure has called Finish.
	Finished bool
	// Committed is the time of its last commit, on Redis's clock.
	Committed time.Time

	token   string
	window  time.Duration
	commits int
}

// Open begins a tenure under a lease's token. Window is that of idempotency keys.
func (l Lane) Open(ctx context.Context, token string, window time.Duration) (*Tenure, error) {
	t := l.Topic
	reply, err := t.run(ctx, openScript.call(append(t.logKeys(l.Shard), l.keys(partLease, partProgress, partParked)...),
		t.id, token, l.group.Name))
	if err != nil {
		return nil, err
	}
	at, err := parsePosition(reply[0])
	return &Tenure{Lane: l, Checkpoint: at, Opens: int(number(reply[1])), Finished: reply[2] == "1", token: token, window: window}, err
}

func parsePosition(text string) (wire.Position, error) {
	words := strings.Split(text, " ")
	if len(words) < 3 {
		return wire.Position{}, CorruptError{fmt.Errorf("a position is stored as %q", text)}
	}
	return wire.Position{Bytes: uint64(number(words[0])), Count: uint64(number(words[1])), Hash: words[2]}, nil
}

// Commit writes changes, and removes the requests that they answer. After any
// error but a FullError, the tenure is over.
func (n *Tenure) Commit(ctx context.Context, ch *wire.Changes, answered []string) error {
	t, at := n.Topic, ch.Checkpoint
	last := ""
	if ch.Last.Bytes > 0 {
		last = ch.Last.EntryID()
	}
	c := commitScript.call(append(t.logKeys(n.Shard), n.keys(partLease, partParked, partInbox)...),
		t.id, n.token, n.commits+1, n.group.Name, fmt.Sprint(at.Bytes, " ", at.Count, " ", at.Hash), last, ch.Last.Hash)
	a := &c.args
	a.addList(func() {
		count := func(name string, n int) {
			if n > 0 {
				a.add(name, n)
			}
		}
		count("handled", ch.Handled)
		count("duplicates", len(ch.Repeats))
		count("lost", int(ch.Lost))
	})
	a.addList(func() {
		waiting := ""
		if ch.Blocked {
			waiting = "parked records fill their budget"
		}
		a.add("held_keys", ch.HeldKeys, "held_records", ch.HeldRecords, "waiting", waiting)
		if ch.Progress {
			a.add("opens", 0)
		}
	})
	a.addList(func() {
		for _, id := range ch.Unpark {
			a.add(id.String())
		}
	})
	a.addList(func() {
		for _, l := range ch.Park {
			a.add(l.ID.String(), l.Encode())
		}
	})
	addAll(a, answered)
	if err := n.addEffects(ctx, c, &ch.Effects, n.window); err != nil {
		return err
	}
	if err := t.runDurably(ctx, c); err != nil {
		return err
	}
	n.commits++
	n.Committed = time.UnixMicro(number(c.reply[0]))
	return nil
}

// Halt notes, for status, why the owner has stopped. The next tenure clears it.
func (l Lane) Halt(ctx context.Context, reason string) error {
	return l.Topic.rdb.HSet(ctx, l.key(partProgress), "halted", reason).Err()
}
