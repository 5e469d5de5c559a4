package ticker

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxIntervals bounds the intervals that are stored.
const maxIntervals = 8

// A Keep says for how long the candles of one length are stored, counted back
// from a symbol's newest. With neither limit they are kept for good.
type Keep struct {
	Length  Length
	Seconds int64
	Count   int
}

// Keeps are the intervals that are stored, the shortest first.
type Keeps []Keep

// DefaultKeeps returns [KeptCandles] minutes, hours for two years, and days for good.
func DefaultKeeps() Keeps {
	return Keeps{{Length: minuteLong, Count: KeptCandles}, {Length: hourLong, Seconds: 2 * 365 * secondsPerDay}, {Length: dayLong}}
}

// ParseKeeps reads a list such as "5s:1h,1m:10080,1h:2y,1d:forever", in which a bare number counts candles.
func ParseKeeps(text string) (keeps Keeps, err error) {
	for item := range strings.SplitSeq(text, ",") {
		length, span, _ := strings.Cut(strings.TrimSpace(item), ":")
		var k Keep
		k.Length, err = ParseLength(length)
		count, notCount := strconv.ParseUint(span, 10, 31)
		seconds, isAge := parseSeconds(span)
		switch {
		case err != nil || dayLong%k.Length != 0 || minuteLong%k.Length != 0 && k.Length%minuteLong != 0:
			return nil, fmt.Errorf("%s: a stored interval divides a minute, or is whole minutes that divide a day; its multiples need no storing", excerpt(item))
		case slices.ContainsFunc(keeps, func(other Keep) bool { return other.Length == k.Length }):
			return nil, fmt.Errorf("%v is given twice", k.Length)
		case notCount == nil && count > 0:
			k.Count = int(count)
		case isAge && seconds >= int64(k.Length):
			k.Seconds = seconds
		case !strings.EqualFold(span, "forever"):
			return nil, fmt.Errorf("%s: after the interval, give a colon and a time at least as long, a number of candles, or forever, as in 1m:7d", excerpt(item))
		}
		keeps = append(keeps, k)
		if len(keeps) > maxIntervals {
			return nil, fmt.Errorf("at most %d intervals can be stored", maxIntervals)
		}
	}
	slices.SortFunc(keeps, func(a, b Keep) int { return cmp.Compare(a.Length, b.Length) })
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
			span = spellSeconds(k.Seconds, "ydhm")
		}
		items[i] = k.Length.String() + ":" + span
	}
	return strings.Join(items, ",")
}

// Lengths returns those of the intervals.
func (ks Keeps) Lengths() []Length {
	lengths := make([]Length, len(ks))
	for i, k := range ks {
		lengths[i] = k.Length
	}
	return lengths
}

func (ks Keeps) of(l Length) Keep {
	if i := slices.IndexFunc(ks, func(k Keep) bool { return k.Length == l }); i >= 0 {
		return ks[i]
	}
	return Keep{}
}
