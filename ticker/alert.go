package ticker

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"time"
)

// An Alert is one firing of a [Rule].
type Alert struct {
	// EventID tells this firing from every other. [State.Apply] leaves it to its caller.
	EventID string `json:"event_id"`

	// These are the rule's. Level is its price, or its percent.
	ID     string  `json:"id"`
	Symbol string  `json:"symbol"`
	When   When    `json:"when"`
	Level  Decimal `json:"level"`

	// These are the tick's.
	Price Decimal   `json:"price"`
	Time  time.Time `json:"time"` // in UTC

	Meta json.RawMessage `json:"meta"`
}

func alertOf(r *Rule, price Decimal, nanos int64) Alert {
	return Alert{ID: r.ID, Symbol: r.Symbol, When: r.When, Level: r.Level(), Price: price, Time: time.Unix(0, nanos).UTC(), Meta: r.Meta}
}

// AlertColumns returns the JSON names of an alert's fields, in the order of [Alert.Row].
func AlertColumns() []string {
	return []string{"event_id", "id", "symbol", "when", "level", "price", "time", "meta"}
}

// Row returns a's fields as JSON spells them, without quotes and with "" for null.
func (a Alert) Row() []string {
	return []string{
		a.EventID, a.ID, a.Symbol, string(a.When), a.Level.String(),
		a.Price.String(), a.Time.Format(time.RFC3339Nano), string(a.Meta),
	}
}

// AppendValue appends the stored form of everything but the symbol: the rule,
// the price with its places, 8 bytes of Unix nanoseconds, and EventID after its length.
func (a *Alert) AppendValue(dst []byte) []byte {
	rule := NewRule(a.Symbol, a.When, a.Level)
	rule.ID, rule.Meta = a.ID, a.Meta
	dst = appendDecimal(rule.AppendValue(dst), a.Price, true)
	return appendField(binary.LittleEndian.AppendUint64(dst, uint64(a.Time.UnixNano())), a.EventID)
}

// DecodeValue sets every field but Symbol from b, as [Alert.AppendValue] wrote
// it. On an error a is unchanged.
func (a *Alert) DecodeValue(b []byte) error {
	r := reader{buf: b}
	rule, price, nanos, eventID := r.rule(a.Symbol), r.decimal(r.varint(), true), r.word(), r.field()
	if err := r.finish(); err != nil {
		return fmt.Errorf("decode alert: %w", err)
	}
	*a = alertOf(&rule, price, int64(nanos))
	a.EventID = string(eventID)
	return nil
}
