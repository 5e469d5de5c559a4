package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/content"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

const (
	// A page of states ends once it has maxStateBytes.
	maxStateBytes = 8 << 20
	// wholeShown bounds the content of one state or letter, in characters, and lastRecords those that a key is shown with.
	wholeShown, lastRecords = 100_000, 10
)

// key may be empty, but must be given.
func (r *request) key() (string, error) {
	if len(r.query["key"]) != 1 {
		return "", refuse(http.StatusBadRequest, "key: give one")
	}
	return r.query.Get("key"), nil
}

func getState(r *request) (any, error) {
	key, err := r.key()
	if err != nil {
		return nil, err
	}
	market, err := r.isMarket()
	if err != nil {
		return nil, err
	}
	var row *content.StateRow
	err = r.Admin.States(r.ctx, r.name.Group, func(s control.State) error {
		row = new(content.NewStateRow(s, market))
		return nil
	}, key)
	if row == nil && err == nil {
		err = refuse(http.StatusNotFound, "group %q has no state for %q", r.name.Group, key)
	}
	return row, err
}

// A shownState has the text of a state in its place, in which a page rounds no number.
type shownState struct {
	content.StateRow
	Content string `json:"content,omitempty"`
}

func showState(row content.StateRow, most int) shownState {
	text := excerpt(row.Text(), most)
	row.State, row.StateData = nil, nil
	return shownState{row, text}
}

func listStates(r *request) (any, error) {
	var at control.StateCursor
	limit, brief, began := pageSize, false, time.Now()
	if err := cmp.Or(param(r, "limit", &limit, parseLimit), param(r, "brief", &brief, parseBool), param(r, "cursor", &at, parseCursor)); err != nil {
		return nil, err
	}
	market, err := r.isMarket()
	var states []shownState
	size, more := 0, true
	for more && err == nil {
		more, err = r.Admin.ScanStates(r.ctx, r.name.Group, r.query.Get("contains"), &at, func(s control.State) error {
			if len(states) == limit || size >= maxStateBytes {
				return cli.ErrEnough
			}
			state := shownState{StateRow: content.NewStateRow(s, market)}
			if brief {
				state = showState(state.StateRow, contentShown)
			}
			states, size = append(states, state), size+len(s.Data)
			return nil
		})
		if more && time.Since(began) > searchTime {
			err = cmp.Or(err, cli.ErrEnough)
		}
	}
	if errors.Is(err, cli.ErrEnough) {
		return pageOf(states, spellCursor(at)), nil
	}
	return list(states), err
}

// A keyView is what inspect prints, with texts in place of bytes.
type keyView struct {
	content.KeyView
	State   *shownState   `json:"state"`
	Timers  []shownTimer  `json:"timers"`
	Waiting []shownRecord `json:"waiting"`
	Dead    []deadLetter  `json:"dead"`
	Records []shownRecord `json:"records"`
	Settled time.Time     `json:"settled,omitzero"`
}

// indent lays out JSON that is too long for a line, unless it is so long that its indents could outgrow it many times.
func indent(text string) string {
	var lines bytes.Buffer
	if len(text) <= 60 || len(text) > 4000 || json.Indent(&lines, []byte(text), "", "  ") != nil {
		return text
	}
	return lines.String()
}

type shownTimer struct {
	Name    string    `json:"name"`
	At      time.Time `json:"at"`
	Content string    `json:"content"`
}

type shownRecord struct {
	ID      shard.ID  `json:"id"`
	Time    time.Time `json:"time"`
	Content string    `json:"content"`
	Note    string    `json:"note,omitempty"`
}

func showTimer(t content.KeyTimer) shownTimer {
	return shownTimer{t.Name, t.At, excerpt(string(t.Value), contentShown)}
}

func showRecord(r content.KeyRecord) shownRecord {
	return shownRecord{r.ID, r.Time, excerpt(r.Text(), contentShown), r.Note()}
}

func inspect(r *request) (_ any, err error) {
	q := control.KeyQuery{Latest: lastRecords}
	q.Key, err = r.key()
	if err := cmp.Or(err, param(r, "since", &q.Since, parseTime)); err != nil {
		return nil, err
	}
	k, err := content.ReadKey(r.ctx, r.Topic, r.Admin, r.name.Group, q)
	view := keyView{
		KeyView: k, Timers: report.Rows(k.Timers, showTimer), Waiting: report.Rows(k.Waiting, showRecord),
		Dead: report.Rows(k.Dead, briefLetter), Records: report.Rows(k.Records, showRecord), Settled: k.Settled.UTC(),
	}
	if k.State != nil {
		view.State = new(showState(*k.State, wholeShown))
		view.State.Content = indent(view.State.Content)
	}
	return view, err
}
