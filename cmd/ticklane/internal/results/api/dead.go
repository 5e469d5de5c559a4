package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/content"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

// contentShown bounds a content in a list, in characters.
const contentShown = 2000

// excerpt returns the start of a text, with escapes for what cannot be shown.
func excerpt(text string, most int) string { return report.Text(report.Cut(text, most)) }

// A deadLetter is one as the commands print it, with its content in words.
type deadLetter struct {
	content.DeadRow
	// Symbol is the key, or else the field of that name in a plain entry.
	Symbol  string `json:"symbol,omitempty"`
	Content string `json:"content"`
}

func newDeadLetter(d content.DeadRow, most int) deadLetter {
	return deadLetter{d, cmp.Or(d.Key, d.Fields["symbol"]), excerpt(d.Describe(d.Value, d.Fields), most)}
}

// briefLetter leaves out the bytes, which may be many.
func briefLetter(d content.DeadRow) deadLetter {
	letter := newDeadLetter(d, contentShown)
	letter.Value, letter.Fields = nil, nil
	return letter
}

// mentions takes a text in lower case.
func mentions(d content.DeadRow, text string) bool {
	return slices.ContainsFunc([]string{d.ID.String(), d.Key, d.Reason, d.Describe(d.Value, d.Fields)}, func(part string) bool {
		return strings.Contains(strings.ToLower(part), text)
	})
}

func listDead(r *request) (any, error) {
	var letters []deadLetter
	var at control.DeadCursor
	limit, text, began := pageSize, strings.ToLower(r.query.Get("contains")), time.Now()
	if err := cmp.Or(param(r, "limit", &limit, parseLimit), param(r, "latest", &limit, parseLimit), param(r, "cursor", &at, parseCursor)); err != nil {
		return nil, err
	}
	moved := false
	err := r.Admin.LatestDead(r.ctx, r.name.Group, &at, func(d admin.DeadLetter) error {
		row := content.NewDeadRecordRow(d)
		matches := text == "" || mentions(row, text)
		if matches && len(letters) == limit || !matches && moved && time.Since(began) > searchTime {
			return cli.ErrEnough
		}
		if moved = true; matches {
			letters = append(letters, briefLetter(row))
		}
		return nil
	})
	if errors.Is(err, cli.ErrEnough) {
		return pageOf(letters, spellCursor(at)), nil
	}
	return list(letters), err
}

func letterID(r *request) (shard.ID, error) {
	id, err := shard.ParseID(r.PathValue("id"))
	if err != nil {
		return id, refusal{err, http.StatusBadRequest}
	}
	return id, nil
}

// getDead looks for a retry first, since that is where a letter comes back from.
func getDead(r *request) (any, error) {
	var since time.Time
	id, err := letterID(r)
	if err := cmp.Or(err, param(r, "since", &since, parseTime)); err != nil {
		return nil, err
	}
	if retries, err := r.Admin.Retries(r.ctx, r.name.Group, id); retries || err != nil {
		return reply{http.StatusAccepted, map[string]shard.ID{"id": id}}, err
	}
	var letter *deadLetter
	err = r.Admin.LatestDead(r.ctx, r.name.Group, new(control.DeadCursor), func(d admin.DeadLetter) error {
		if d.ID == id || d.Entry == id && id != (shard.ID{}) { // an entry may have come back as its rows
			letter = new(newDeadLetter(content.NewDeadRecordRow(d), wholeShown))
		} else if d.Held || d.Failed.After(since.Add(-clockSlack)) {
			return nil
		}
		return cli.ErrEnough
	})
	switch {
	case err != nil && !errors.Is(err, cli.ErrEnough):
		return nil, err
	case letter == nil:
		return nil, refuse(http.StatusNotFound, "there is no dead letter %v", id)
	}
	return letter, nil
}

// remedy returns the endpoint that retries or drops a dead letter.
func remedy(apply func(*control.Admin, context.Context, string, ...shard.ID) (int, error)) endpoint {
	return func(r *request) (any, error) {
		id, err := letterID(r)
		if err == nil {
			_, err = apply(r.Admin, r.ctx, r.name.Group, id)
		}
		return map[string]shard.ID{"id": id}, err
	}
}
