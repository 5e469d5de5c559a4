package rule

import (
	"encoding/binary"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/rows"
)

// One sweep removes at most sweepSize rules, and the next comes sweepPause later, so that ticks get their turn.
const (
	sweepSize  = 1000
	sweepPause = 100
)

// expiryName is that of the row which lists a rule by its end.
func expiryName(r *ticker.Rule) string {
	return string(binary.BigEndian.AppendUint64([]byte{rows.Expiries}, uint64(r.Expires))) + r.ID
}

// wake asks for a sweep at a time, unless that is 0.
func (w *Watch) wake(at ticker.Expiry) {
	if at != 0 && (w.sweep == 0 || at < w.sweep) {
		w.sweep = at
	}
}

// SweepDue returns when [Watch.Sweep] is next to be called, or 0.
func (w *Watch) SweepDue() ticker.Expiry { return w.sweep }

// Sweep removes the rules that have expired, and forgets old firings. It only frees room: an expired rule never fires.
func (w *Watch) Sweep(symbol string, now time.Time, to Store) error {
	left := sweepSize
	w.sweep = 0
	for _, value := range to.Rows(string(rows.Expiries), string(rows.Expiries+1)) {
		rule, err := Decode(symbol, value)
		if err != nil {
			return err
		}
		if w.load.rules == 0 { // the state was deleted, and has left its rows and its timer
			if err := w.DeleteAll(symbol, to); err != nil {
				return err
			}
			break
		}
		left--
		if !rule.Expires.Passed(now) || left < 0 {
			w.wake(rule.Expires)
			break
		}
		w.remove(&rule, to)
	}
	next, err := forget(now, sweepSize, to)
	w.wake(next)
	if w.sweep.Passed(now) {
		w.sweep = ticker.Expiry(now.UnixMilli() + sweepPause)
	}
	return err
}
