package topology

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
)

// Retention says how much of what every group has handled is kept.
type Retention struct {
	// Age is applied while a member runs.
	Age time.Duration
	// Bytes also bounds what is unhandled. Each slot has an equal share.
	Bytes int64
}

// DefaultRetention is that of a new topic.
var DefaultRetention = Retention{Age: time.Hour, Bytes: 1 << 30}

const (
	// An output whose name begins with briefPrefix has only the latest news of each key, and keeps them for briefAge at most.
	briefPrefix, briefAge = "ticklane.", 30 * time.Second
	// MovedAge is how long a source keeps what has been moved between slots, in case the destination goes back.
	MovedAge = 2 * time.Minute
)

// retention returns the latest that was set for a log, or for what it belongs to.
func (w wishes) retention(path string) Retention {
	r := DefaultRetention
	if bytes, age, set := strings.Cut(w.latestAbove(path, retentionWish).value, " "); set {
		r = Retention{Bytes: resp.Number(bytes), Age: time.Duration(resp.Number(age)) * time.Millisecond}
	}
	return r
}

// Retention returns as much of t's as is of use to it.
func (t *Topic) Retention() Retention {
	r := t.family.known().retention(t.Path)
	switch o := t.AsOutput(); {
	case o.Kind != "" && (len(t.family.tags) > 1 || t.Client.Master(t.Home().MetaKey()) != ""):
		r.Age = MovedAge
	case o.Kind != "":
		r.Age = 0
	case strings.HasPrefix(o.Name, briefPrefix):
		r.Age = min(r.Age, briefAge)
	}
	return r
}

// Retain sets the retention of t and of all outputs that descend from it.
func (t *Topic) Retain(ctx context.Context, r Retention) error {
	return t.everywhere(ctx, t.wish(ctx, func(wishes) (map[subject]string, error) {
		return map[subject]string{{t.Path, retentionWish}: fmt.Sprint(r.Bytes, " ", r.Age.Milliseconds())}, nil
	}))
}

// A Trimming says when members drop the entries of the plain stream that no reader needs.
type Trimming string

// A topic begins with Retained if the stream is its own, and else with Never.
const (
	Never    Trimming = "false"
	Retained Trimming = "own"
	AtOnce   Trimming = "true"
)

// PlainTrimming returns t's.
func (t *Topic) PlainTrimming() Trimming {
	return cmp.Or(Trimming(t.family.known().value(t.Path, trimPlainWish)), Never)
}

// SetPlainTrimming sets that.
func (t *Topic) SetPlainTrimming(ctx context.Context, when Trimming) error {
	return t.set(ctx, t.Path, trimPlainWish, string(when))
}

// ownsStream reports whether nothing shows that another program needs the stream of a
// topic which is about to be made: no Redis group, and no entry older than the retention.
func ownsStream(ctx context.Context, client resp.Client, name string, now time.Time) (bool, error) {
	exists, err := resp.Do(ctx, client, resp.Command("EXISTS", name))
	if err == nil && exists.Int() > 0 {
		groups := resp.CommandAt(name, "XINFO", "GROUPS", name)
		old := resp.Command("XRANGE", name, "-", now.Add(-DefaultRetention.Age).UnixMilli(), "COUNT", 1)
		if err = resp.Run(ctx, client, groups, old); groups.Reply.Len()+old.Reply.Len() > 0 {
			return false, err
		}
	}
	if resp.Permanent(err) { // whoever needs the stream tells of that
		return false, nil
	}
	return true, err
}
