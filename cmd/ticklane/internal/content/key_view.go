package operate

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/content"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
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

	Timers       []KeyTimer        `json:"timers"`
	WaitingCount int               `json:"waiting_count"`
	Waiting      []KeyRecord       `json:"waiting"`
	DeadCount    int               `json:"dead_count"`
	Dead         []content.DeadRow `json:"dead"`
	Records      []KeyRecord       `json:"records"`
	// Partial is set if older records may be retained too.
	Partial bool `json:"partial,omitempty"`
}

// A KeyTimer is one that waits.
type KeyTimer struct {
	Name  string    `json:"name"`
	At    time.Time `json:"at"`
	Value []byte    `json:"value,omitempty"`
}

// Row implements [report.Row].
func (t KeyTimer) Row() []string {
	return []string{t.Name, t.At.Format(content.TimeLayout), report.Shorten(string(t.Value))}
}

// A KeyRecord is one that waits, or one of the last.
type KeyRecord struct {
	ID     shard.ID          `json:"id"`
	Time   time.Time         `json:"time"`
	Timer  string            `json:"timer,omitempty"`
	Value  []byte            `json:"value,omitempty"`
	Fields map[string]string `json:"fields,omitempty"`
	content.Decoded
	Unread   bool   `json:"unread,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
	Error    string `json:"error,omitempty"`
}

// Row implements [report.Row].
func (r KeyRecord) Row() []string {
	text, note := r.Cell(r.Value, r.Fields), ""
	if r.Timer != "" {
		text = "timer " + r.Timer + " " + text
	}
	if r.Unread {
		note = "unread"
	} else if r.Attempts > 0 {
		note = fmt.Sprintf("after %s: %s", report.Of(r.Attempts, "attempt"), report.Shorten(r.Error))
	}
	return []string{r.ID.String(), r.Time.Format(content.TimeLayout), text, note}
}

func newKeyView(key string, k control.Key, evaluator, ticks bool) KeyView {
	record := func(r control.Record) KeyRecord {
		row := KeyRecord{ID: r.ID, Time: r.Time.UTC(), Timer: r.Timer, Value: r.Value, Fields: r.Fields, Unread: r.Unread, Attempts: r.Attempts, Error: r.Reason}
		if r.Addressed && evaluator {
			row.Decoded = content.ChangeOf(key, r.Value)
		} else if ticks && r.Timer == "" {
			row.Tick = content.ReadTick(r.Value)
		}
		return row
	}
	view := KeyView{
		Key: key, Shard: k.Shard, Owner: k.Owner, Expires: k.Expires.UTC(), WaitingCount: k.WaitingCount, DeadCount: k.DeadCount, Partial: k.Partial,
		Timers:  report.Rows(k.Timers, func(t control.Timer) KeyTimer { return KeyTimer{t.Name, t.At.UTC(), t.Value} }),
		Waiting: report.Rows(k.Waiting, record), Dead: report.Rows(k.Dead, content.NewDeadRecordRow), Records: report.Rows(k.Latest, record),
	}
	if k.State != nil {
		view.State = new(newStateRow(*k.State, evaluator))
	}
	return view
}

func (v *KeyView) write(w io.Writer) error {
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
		say("State:    %s", v.State.text())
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
		writeSection(w, report.Of(v.DeadCount, "dead letter"), content.DeadColumns, v.Dead),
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
