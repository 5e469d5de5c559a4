package quote

import (
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
)

// Traded returns the size of a tick that has the day's total. A total may begin again with the day or outside
// the session. Within it, one that falls below half has begun again too, and any other fall is a correction.
func (st *Stats) Traded(t *ticker.Tick, c calendar.Calendar) decimal.Decimal {
	second, before, total := calendar.FloorDiv(t.Time, 1e9), st.total, decimal.Coarse(t.Size)
	falls := decimal.Less(total, before)
	switch inSession := c.InSession(second); {
	case st.Ticks > 0 && calendar.MinuteOf(t.Time) < st.Minute:
		return decimal.Decimal{}
	case falls && (!inSession || st.outside || st.Ticks == 0),
		st.Ticks > 0 && inSession && !st.outside && st.Day.Before(second, c),
		// Neither an older tick nor a total of 0, which feeds send when they do not know it, shows a new beginning.
		falls && t.Time >= st.Time && total.Sign() > 0 && decimal.Less(total, decimal.Rise(before, total)):
		before = decimal.Decimal{}
	case falls:
		return decimal.Decimal{}
	}
	st.total = total
	return decimal.Rise(total, before)
}
