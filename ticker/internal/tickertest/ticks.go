package tickertest

import (
	"testing"
	"time"
	_ "time/tzdata" // the tests must not depend on the host's zones

	"pgregory.net/rapid"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
)

// Ticks draws any that can be stored.
var Ticks = rapid.Custom(func(t *rapid.T) ticker.Tick {
	tick := ticker.Tick{Price: Decimals.Draw(t, "price"), Size: Decimals.Draw(t, "size")}
	tick.Size = decimal.Times(tick.Size, tick.Size.Sign())
	tick.HasTime = rapid.Bool().Draw(t, "has time")
	if tick.HasTime {
		unit := rapid.SampledFrom([]int64{1, 1e3, 1e6, 1e9}).Draw(t, "unit")
		tick.Time = rapid.Int64().Draw(t, "time") / unit * unit
	}
	tick.HasPrevClose = rapid.IntRange(0, 7).Draw(t, "has prev close") == 7
	if tick.HasPrevClose {
		tick.PrevClose = Decimals.Draw(t, "prev close")
	}
	return tick
})

// TypicalTick is one of a share with whole prices.
var TypicalTick = ticker.Tick{Time: 1_740_103_200_123e6, HasTime: true, Price: ticker.Int(9025), Size: ticker.Int(1500)}

// Trade returns a tick at a time in RFC 3339.
func Trade(at, price, size string) ticker.Tick {
	parsed, err := time.Parse(time.RFC3339, at)
	if err != nil {
		panic(err)
	}
	return ticker.Tick{Time: parsed.UnixNano(), HasTime: true, Price: Dec(price), Size: Dec(size)}
}

// WithPrevClose returns t with a previous close.
func WithPrevClose(t ticker.Tick, price string) ticker.Tick {
	t.PrevClose, t.HasPrevClose = Dec(price), true
	return t
}

// AwkwardDays are dates near which a zone's midnight is hard to find.
var AwkwardDays = []struct{ Zone, Date string }{
	{"UTC", "1970-01-01"},
	{"Asia/Jakarta", "2025-02-21"},
	{"America/New_York", "2025-03-09"},  // 23 hours
	{"America/New_York", "2025-11-02"},  // 25 hours
	{"America/Sao_Paulo", "2018-11-04"}, // no midnight
	{"America/Sao_Paulo", "2019-02-17"}, // back from midnight
	{"America/Havana", "2024-11-03"},    // two midnights
	{"America/St_Johns", "2006-10-29"},  // back from 00:01 into the day before
	{"Pacific/Apia", "2011-12-30"},      // a date that was skipped
}

// ZoneAndDate loads a zone, and returns the midnight of a date in UTC.
func ZoneAndDate(tb testing.TB, zone, date string) (*time.Location, time.Time) {
	tb.Helper()
	loc, err := time.LoadLocation(zone)
	if err != nil {
		tb.Fatal(err)
	}
	return loc, time.Unix(0, Trade(date+"T00:00:00Z", "0", "0").Time)
}
