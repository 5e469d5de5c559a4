package ticker

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/internal/codec"
)

// maxIntervals bounds the intervals that are stored.
const maxIntervals = 8

// A Keep says for how long the candles of one interval are stored, counted back
// from a symbol's newest. With neither limit they are kept for good.
type Keep struct {
	Interval Interval
	Seconds  int64
	Count    int
}

// Keeps are the intervals that are stored, the shortest first.
type Keeps []Keep

// ParseKeeps reads a list such as "5s:1h,1m:10080,1h:2y,1d:forever", in which a bare number counts candles.
func ParseKeeps(text string) (keeps Keeps, err error) {
	for item := range strings.SplitSeq(text, ",") {
		interval, span, _ := strings.Cut(strings.TrimSpace(item), ":")
		var k Keep
		k.Interval, err = ParseInterval(interval)
		count, notCount := strconv.ParseUint(span, 10, 31)
		seconds, isAge := calendar.ParseSeconds(span)
		switch {
		case err != nil || Day%k.Interval != 0 || Minute%k.Interval != 0 && k.Interval%Minute != 0:
			return nil, fmt.Errorf("%s: a stored interval divides a minute, or is whole minutes that divide a day; "+
				"its multiples need no storing", codec.Excerpt(item))
		case slices.ContainsFunc(keeps, func(other Keep) bool { return other.Interval == k.Interval }):
			return nil, fmt.Errorf("%v is given twice", k.Interval)
		case notCount == nil && count > 0:
			k.Count = int(count)
		case isAge && seconds >= int64(k.Interval):
			k.Seconds = seconds
		case !strings.EqualFold(span, "forever"):
			return nil, fmt.Errorf("%s: after the interval, give a colon and a time at least as long, "+
				"a number of candles, or forever, as in 1m:7d", codec.Excerpt(item))
		}
		keeps = append(keeps, k)
		if len(keeps) > maxIntervals {
			return nil, fmt.Errorf("at most %d intervals can be stored", maxIntervals)
		}
	}
	slices.SortFunc(keeps, func(a, b Keep) int { return cmp.Compare(a.Interval, b.Interval) })
	return keeps, nil
}

// String returns what [ParseKeeps] reads.
func (ks Keeps) String() string {
	items := make([]string, len(ks))
	for i, k := range ks {
		span := "forever"
		if k.Count > 0 {
			span = strconv.Itoa(k.Count)
		} else if k.Seconds > 0 {
			span = calendar.SpellSeconds(k.Seconds, "ydhm")
		}
		items[i] = k.Interval.String() + ":" + span
	}
	return strings.Join(items, ",")
}
