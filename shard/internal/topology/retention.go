package topology

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
)

// Retention says how much of what every group has handled is kept.
type Retention struct {
	Age time.Duration
	// Bytes also bounds what is unhandled. Each slot has an equal share.
	Bytes int64
}

// DefaultRetention is that of a new topic.
var DefaultRetention = Retention{Age: time.Hour, Bytes: 1 << 30}

const (
	// An output whose name begins with briefPrefix has only the latest news of each key, and keeps them for briefAge at most.
	briefPrefix, briefAge = "ticklane.", 30 * time.Second
	// outboxAge is how long an outbox keeps what it has moved between slots, in case the destination goes back.
	outboxAge = 2 * time.Minute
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
		r.Age = outboxAge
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

// TrimsPlain reports whether members are to trim the plain stream.
func (t *Topic) TrimsPlain() bool { return t.family.known().value(t.Path, trimPlainWish) == "true" }

// SetTrimsPlain sets that.
func (t *Topic) SetTrimsPlain(ctx context.Context, on bool) error {
	return t.set(ctx, t.Path, trimPlainWish, strconv.FormatBool(on))
}
