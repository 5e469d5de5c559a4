package results

import (
	"cmp"
	"context"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/overview"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker/notify"
)

// A NotifierRow is a notifier as it is listed.
type NotifierRow struct {
	Notifier string `json:"notifier"`
	Members  int    `json:"members"`
	Lag      int64  `json:"lag"`
	Handled  int64  `json:"handled"`
	Dead     int64  `json:"dead"`
	// Stale are those of Handled that were dropped for their age.
	Stale int64  `json:"stale"`
	Of    string `json:"of"`
	// Note says why its records wait, and what to do.
	Note string `json:"note,omitempty"`
}

var notifierColumns = []string{"notifier", "members", "lag", "handled", "dead", "stale", "of", "note"}

// Row implements [report.Row].
func (r NotifierRow) Row() []string {
	return []string{r.Notifier, report.Cell(r.Members), report.Cell(r.Lag), report.Cell(r.Handled), report.Cell(r.Dead), report.Cell(r.Stale), r.Of, r.Note}
}

// notifiers visits those of all the group's outputs, or only those of --of.
func (c *notifyCommand) notifiers(ctx context.Context, topic cli.Existing, only bool, visit func(NotifierRow) error) error {
	readers, err := topic.Admin.Readers(ctx, c.Group)
	seen := map[[2]string]bool{}
	for _, r := range readers {
		of, direct := overview.Delivers(r)
		if err != nil || !direct || only && of != c.of || seen[[2]string{of, r.Group}] {
			continue
		}
		seen[[2]string{of, r.Group}] = true
		var row NotifierRow
		if row, err = c.describe(ctx, topic, of, r.Group); err == nil {
			err = visit(row)
		}
	}
	return err
}

func (c *notifyCommand) describe(ctx context.Context, topic cli.Existing, of, notifier string) (NotifierRow, error) {
	row := NotifierRow{Notifier: notifier, Of: of}
	err := c.eachOutput(ctx, topic.Admin, of, notifier, func(name string, output *control.Admin) error {
		s, err := output.Status(ctx, notifier)
		if err != nil {
			return err
		}
		row.Members, row.Lag, row.Dead = max(row.Members, len(s.Members)), row.Lag+s.Lag, row.Dead+s.Dead
		if !byOwner(of, name) {
			row.Handled = s.Handled
		} else { // an owner's alert has passed the first output too
			row.Handled = max(0, row.Handled-s.Lag-s.Dead+s.Held)
		}
		stale, staleErr := notify.Stale(ctx, topic.Topic, c.Group, name, notifier)
		held, err := notify.Held(ctx, topic.Topic, c.Group, name, notifier)
		if held != "" {
			held = "held: " + held
		}
		row.Stale, row.Note = row.Stale+stale, cmp.Or(row.Note, held, s.Halted, s.Waiting)
		return cmp.Or(staleErr, err)
	})
	if row.Members == 0 {
		row.Note = ""
	}
	if row.Members == 0 && row.Lag > 0 {
		row.Note = "not running; run it, or free its records with: " + overview.ForgetCommand(c.Topic, c.Group, of, notifier)
	}
	return row, err
}
