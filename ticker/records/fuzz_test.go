package records

import (
	"bytes"
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/rule"
)

// Any client can address a record to the group, so no bytes may crash a reader.
func FuzzValues(f *testing.F) {
	above := ticker.NewRule("A", ticker.Above, ticker.Int(5))
	above.ID, above.Owner = "id", "ana"
	f.Add(Change{Kind: PutRule, Put: rule.Put{Rule: above}}.Value())
	f.Add(Change{Kind: PutSplit, Split: ticker.Split{Ratio: ticker.Ratio{New: ticker.Int(5), Old: ticker.Int(1)}}}.Value())
	f.Add(Change{Kind: EmitQuote, Every: time.Second}.Value())
	f.Add([]byte("s\x00\x00\n\x01\xec\x00\xed\x00\x00")) // a ratio with 236 places
	f.Fuzz(func(t *testing.T, value []byte) {
		_, _ = AlertValue("A", value)
		_, _ = Candle("A", value)
		_, _, _ = Quote("A", value)
		if IsSplit(value) {
			_, _ = Split("A", value)
		}
		change, err := DecodeChange("A", value)
		if err != nil {
			return
		}
		again, err := DecodeChange("A", change.Value())
		if err != nil || !bytes.Equal(again.Value(), change.Value()) {
			t.Errorf("%+v is read back as %+v, %v", change, again, err)
		}
	})
}
