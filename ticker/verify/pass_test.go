package verify

import (
	"reflect"
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker"
)

func trade(symbol string, second, price int64) ticker.Tick {
	return ticker.Tick{Symbol: symbol, Time: second * 1e9, HasTime: true, Price: ticker.Int(price), Size: ticker.Int(1)}
}

func quoteOf(ticks ...ticker.Tick) ticker.Quote { return passOver(ticks...).Quotes()[0] }

func passOver(ticks ...ticker.Tick) *Pass {
	p := NewPass(time.UTC)
	for _, t := range ticks {
		p.Add(t)
	}
	return p
}

func TestCompareNamesEachWrongSymbol(t *testing.T) {
	low, mid, high := trade("SWAP", 1, 10), trade("SWAP", 1, 11), trade("SWAP", 1, 12)
	pass := passOver(low, trade("SAME", 1, 5), mid, trade("LOST", 1, 7), high)
	got := pass.Compare([]ticker.Quote{quoteOf(low, high, mid), quoteOf(trade("SAME", 1, 5)), quoteOf(trade("EXTRA", 1, 1))})

	want := []Mismatch{
		{"EXTRA", []Difference{{"ticks", "0", "1"}}},
		{"LOST", []Difference{{"ticks", "1", "0"}}},
		{"SWAP", []Difference{
			{"last", "12", "11"}, {"change", "2", "1"}, {"change_pct", "20", "10"}, {"upticks", "2", "1"}, {"downticks", "0", "1"},
		}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v\nwant %v", got, want)
	}
	if !got[2].Has("last") || got[2].Has("high") || pass.Ticks() != 5 || pass.Symbols() != 3 {
		t.Errorf("Has is wrong for %v, or there are not 5 ticks of 3 symbols: %d of %d", got[2], pass.Ticks(), pass.Symbols())
	}
}

func TestCompareIgnoresTimeOnlyWhereTheFileHasNone(t *testing.T) {
	timed := trade("A", 1, 10)
	untimed := timed
	untimed.HasTime = false
	published := []ticker.Quote{quoteOf(trade("A", 500, 10))}

	if wrong := passOver(untimed).Compare(published); len(wrong) != 0 {
		t.Errorf("without times: %v", wrong)
	}
	if wrong := passOver(timed).Compare(published); len(wrong) != 1 || !wrong[0].Has("time") {
		t.Errorf("with times: %v", wrong)
	}
}
