package ticker

import (
	"encoding/binary"
	"time"
)

// One sweep removes at most sweepSize rules, and the next comes sweepPause later, so that ticks get their turn.
const (
	sweepSize  = 1000
	sweepPause = 100
)

// expiryName is that of the row which lists a rule by its end.
func (r *Rule) expiryName() string {
	return string(binary.BigEndian.AppendUint64([]byte{expiryRows}, uint64(r.Expires))) + r.ID
}

// wake asks for a sweep at a time, unless that is 0.
func (w *watch) wake(at Expiry) {
	if at != 0 && (w.sweep == 0 || at < w.sweep) {
		w.sweep = at
	}
}

// SweepDue returns when [State.Sweep] is next to be called, or 0.
func (s *State) SweepDue() Expiry { return s.watch.sweep }

// Sweep removes the rules that have expired, and forgets old firings. It only frees room: an expired rule never fires.
func (s *State) Sweep(symbol string, now time.Time, rows Rows) error {
	w, left := &s.watch, sweepSize
	w.sweep = 0
	for _, value := range rows.Rows(string(expiryRows), string(expiryRows+1)) {
		rule := Rule{Symbol: symbol}
		if err := rule.DecodeValue(value); err != nil {
			return err
		}
		if w.load.rules == 0 { // the state was deleted, and has left its rows and its timer
			if err := s.DeleteRules(symbol, rows); err != nil {
				return err
			}
			break
		}
		left--
		if !rule.Expires.Passed(now) || left < 0 {
			w.wake(rule.Expires)
			break
		}
		w.remove(&rule, rows)
	}
	next, err := forget(now, sweepSize, rows)
	w.wake(next)
	if w.sweep.Passed(now) {
		w.sweep = Expiry(now.UnixMilli() + sweepPause)
	}
	return err
}
