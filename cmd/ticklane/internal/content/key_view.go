package content

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker/entries"
	"github.com/ticklane/ticklane/ticker/mapping"
	"github.com/ticklane/ticklane/ticker/settings"
)

// A KeyView is what inspect prints.
type KeyView struct {
	Topic string `json:"topic"`
	Group string `json:"group"`
	Key   string `json:"key"`
	// Shard is -1 in a competing group.
	Shard int    `json:"shard"`
	Owner string `json:"owner,omitempty"`
	// State is as state get prints it.
	State   *StateRow `json:"state"`
	Expires time.Time `json:"expires,omitzero"`

	Timers       []KeyTimer  `json:"timers"`
	WaitingCount int         `json:"waiting_count"`
	Waiting      []KeyRecord `json:"waiting"`
	DeadCount    int         `json:"dead_count"`
	Dead         []DeadRow   `json:"dead"`
	Records      []KeyRecord `json:"records"`
	// Partial is set if older records may be retained too.
	Partial bool `json:"partial,omitempty"`
	// Settled is as in a [control.Key].
	Settled time.Time `json:"-"`
}

// A KeyTimer is one that waits.
type KeyTimer struct {
	Name  string    `json:"name"`
	At    time.Time `json:"at"`
	Value []byte    `json:"value,omitempty"`
}

// Row implements [report.Row].
func (t KeyTimer) Row() []string {
	return []string{t.Name, t.At.Format(TimeLayout), report.Shorten(string(t.Value))}
}

// A KeyRecord is one that waits, or one of the last.
type KeyRecord struct {
	ID     shard.ID          `json:"id"`
	Time   time.Time         `json:"time"`
	Timer  string            `json:"timer,omitempty"`
	Value  []byte            `json:"value,omitempty"`
	Fields map[string]string `json:"fields,omitempty"`
	Decoded
	Unread   bool   `json:"unread,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
	Error    string `json:"error,omitempty"`
}

// Text describes its content.
func (r KeyRecord) Text() string {
	if r.Timer != "" {
		return "timer " + r.Timer + " " + r.Describe(r.Value, r.Fields)
	}
	return r.Describe(r.Value, r.Fields)
}

// Note tells why it has yet to be handled, if that is known.
func (r KeyRecord) Note() string {
	switch {
	case r.Unread:
		return "unread"
	case r.Attempts > 0:
		return fmt.Sprintf("after %s: %s", report.Of(r.Attempts, "attempt"), report.Shorten(r.Error))
	}
	return ""
}

// Row implements [report.Row].
func (r KeyRecord) Row() []string {
	return []string{r.ID.String(), r.Time.Format(TimeLayout), report.Shorten(r.Text()), r.Note()}
}

// ReadKey gathers what a group has of a key. It sets the query's Has.
func ReadKey(ctx context.Context, topic *shard.Topic, ops *control.Admin, group string, q control.KeyQuery) (KeyView, error) {
	spec, mapped, err := entries.Mapping{}.Spec(ctx, topic)
	evaluator, settingsErr := settings.IsEvaluator(ctx, topic, group)
	if err := cmp.Or(err, settingsErr); err != nil {
		return KeyView{}, err
	}
	q.Has = func(e control.PlainEntry) bool {
		keys, _ := entries.Keys(&spec, mapped, mapping.Entry(e)) // one that cannot be read is no key's
		return slices.Contains(keys, q.Key)
	}
	k, err := ops.Key(ctx, group, q)
	view := newKeyView(q.Key, k, evaluator, mapped && !spec.Keyed())
	view.Topic, view.Group = topic.Name(), group
	return view, err
}

func newKeyView(key string, k control.Key, evaluator, ticks bool) KeyView {
	record := func(r control.Record) KeyRecord {
		row := KeyRecord{ID: r.ID, Time: r.Time.UTC(), Timer: r.Timer, Value: r.Value, Fields: r.Fields, Unread: r.Unread, Attempts: r.Attempts, Error: r.Reason}
		if r.Addressed && evaluator {
			row.Decoded = ChangeOf(key, r.Value)
		} else if ticks && r.Timer == "" {
			row.Tick = ReadTick(r.Value)
		}
		return row
	}
	view := KeyView{
		Key: key, Shard: k.Shard, Owner: k.Owner, Expires: k.Expires.UTC(), WaitingCount: k.WaitingCount, DeadCount: k.DeadCount, Partial: k.Partial, Settled: k.Settled,
		Timers:  report.Rows(k.Timers, func(t control.Timer) KeyTimer { return KeyTimer{t.Name, t.At.UTC(), t.Value} }),
		Waiting: report.Rows(k.Waiting, record), Dead: report.Rows(k.Dead, NewDeadRecordRow), Records: report.Rows(k.Latest, record),
	}
	if k.State != nil {
		view.State = new(NewStateRow(*k.State, evaluator))
	}
	return view
}

// Write prints v for people.
func (v *KeyView) Write(w io.Writer) error {
	say := func(format string, args ...any) { fmt.Fprintln(w, report.Text(fmt.Sprintf(format, args...))) }
	say("Key %s in group %s of topic %s.", v.Key, v.Group, v.Topic)
	if v.Shard < 0 {
		say("Shard:    none, since the group is a competing one")
	} else {
		say("Shard:    %d, owned by %s", v.Shard, cmp.Or(v.Owner, "no member"))
	}
	if v.State == nil {
		say("State:    none")
	} else {
		say("State:    %s", v.State.Text())
	}
	if !v.Expires.IsZero() {
		say("Expires:  %s, unless a record comes", v.Expires.Format(time.RFC3339))
	}
	last := "Last records"
	if v.Partial {
		last += ", as far as they were looked for"
	}
	columns := []string{"id", "time", "content", "note"}
	return errors.Join(
		writeSection(w, "Timers", []string{"name", "at", "value"}, v.Timers),
		writeSection(w, "Waiting, "+report.Of(v.WaitingCount, "record"), columns, v.Waiting),
		writeSection(w, report.Of(v.DeadCount, "dead letter"), DeadColumns, v.Dead),
		writeSection(w, last, columns, v.Records),
	)
}

func writeSection[R report.Row](w io.Writer, title string, columns []string, rows []R) error {
	if len(rows) == 0 {
		return nil
	}
	fmt.Fprintf(w, "\n%s:\n", title)
	return report.Write(w, report.Table, columns, rows)
}
