package candle

import (
	"encoding/binary"
	"math"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/internal/rows"
)

// A Book is a symbol's candles, but for those that are filed as rows. The zero value has none.
// What is seldom needed is kept in its stored form, so that a Book stays cheap to copy.
type Book struct {
	// open has the ticks of the newest interval of the base length.
	open Bar
	// base is 0 until the Book has begun. Its candles need not be among those that are kept.
	base      calendar.Interval
	keepsBase bool
	// start is that of the open bar, or of the last one if the clock has closed it.
	start int64

	// page has the closed bars of the row at pageRow. No row has a later one than latest.
	page            string
	pageRow, latest int64

	run       span
	runEnd    int64
	runLength uint32 // in bars
	tiers     string
	// tiersEnd is the earliest end of a tier's open candle that has changed since it was last closed.
	tiersEnd int64

	// amendments are the bars of ticks that were of another time than the open one.
	amendments string
	// These are Unix milliseconds: from when the amendments are due, when the last tick was stored, and what Alarm has said.
	amendmentsDue, stored, alarm int64
	// ahead counts the ticks in a row that were from the future, up to steadilyAhead.
	ahead uint8
	// rewrites counts the changes of rows that were filed before.
	rewrites uint32
}

const (
	// These lie before and after every time, in seconds and in milliseconds, and leave room to add to them.
	startOfTime = math.MinInt64 >> 16
	endOfTime   = math.MaxInt64 >> 12

	// barsInRow is how many base candles share a row. A longer one has a row to itself.
	barsInRow = 30
	// steadilyAhead is after how many ticks from the future the open bar follows them.
	steadilyAhead = 3
)

// holds reports whether a tick is of the open bar's time.
func (b *Book) holds(t *ticker.Tick) bool { return uint64(t.Time-b.start*1e9) < uint64(b.base)*1e9 }

// rowOf returns the start of the row that holds a candle.
func (b *Book) rowOf(interval calendar.Interval, start int64) int64 {
	if interval != b.base {
		return start
	}
	return calendar.FloorDiv(start, barsInRow*int64(interval)) * barsInRow * int64(interval)
}

// A row's name has its interval in 3 bytes, and its start plus bias in 5.
const bias = 1 << 39

func rowOfName(name string) int64 {
	return int64(binary.BigEndian.Uint64([]byte(name[1:]))&(2*bias-1)) - bias
}

func rowName(interval calendar.Interval, row int64) string {
	name := binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), rows.Candles), uint64(interval)<<40|uint64(min(max(row, -bias), bias-1)+bias))
	return string(name)
}

// Begun reports whether b was ever written to.
func (b *Book) Begun() bool { return b.base != 0 }

// Stored returns the Unix millisecond at which the latest tick was stored.
func (b *Book) Stored() int64 { return b.stored }

// RunsAhead reports whether the last few ticks were all from the future.
func (b *Book) RunsAhead() bool { return b.ahead == steadilyAhead }

// NearlyRunsAhead reports whether RunsAhead will hold after one more tick from the future.
func (b *Book) NearlyRunsAhead() bool { return b.ahead+1 >= steadilyAhead }

// Rewrites counts the changes of a symbol's filed candles. If it is the same after the
// rows were read as before, those belong with b.
func (b *Book) Rewrites() uint32 { return b.rewrites }
