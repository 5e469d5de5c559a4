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

	Meta  json.RawMessage `json:"meta"`
	Owner string          `json:"owner,omitempty"`

	// FiredAt is when a member handled the tick, in UTC. PriceBefore is the price of the tick
	// before, if there was one, and TickEventID the tick's own event ID, or its start if that is very long.
	// An alert without FiredAt is stored as in format 1, without all three.
	FiredAt     time.Time `json:"fired_at,omitzero"`
	PriceBefore *Decimal  `json:"price_before,omitempty"`
	TickEventID string    `json:"tick_event_id,omitempty"`
}

func alertOf(r *Rule, price Decimal, nanos int64) Alert {
	return Alert{ID: r.ID, Symbol: r.Symbol, When: r.When, Level: r.Level(), Price: price, Time: time.Unix(0, nanos).UTC(), Meta: r.Meta, Owner: r.Owner}
}

// AlertColumns returns the JSON names of an alert's fields, in the order of [Alert.Row].
func AlertColumns() []string {
	return []string{"event_id", "id", "symbol", "when", "level", "price", "time", "meta", "owner", "fired_at", "price_before", "tick_event_id"}
}

// Row returns a's fields as JSON spells them, without quotes and with "" for null.
func (a Alert) Row() []string {
	firedAt := ""
	if !a.FiredAt.IsZero() {
		firedAt = a.FiredAt.Format(time.RFC3339Nano)
	}
	return []string{
		a.EventID, a.ID, a.Symbol, string(a.When), a.Level.String(),
		a.Price.String(), a.Time.Format(time.RFC3339Nano), string(a.Meta), a.Owner, firedAt, spell(a.PriceBefore), a.TickEventID,
	}
}

// AppendValue appends the stored form of everything but the symbol: the rule,
// the price with its places, 8 bytes of Unix nanoseconds, and EventID after its length. With
// FiredAt, its 8 bytes follow, then TickEventID after its length, and any PriceBefore.
func (a *Alert) AppendValue(dst []byte) []byte {
	rule := NewRule(a.Symbol, a.When, a.Level)
	rule.ID, rule.Meta, rule.Owner = a.ID, a.Meta, a.Owner
	dst = appendDecimal(rule.AppendValue(dst), a.Price, true)
	dst = appendField(binary.LittleEndian.AppendUint64(dst, uint64(a.Time.UnixNano())), a.EventID)
	if a.FiredAt.IsZero() {
		return dst
	}
	dst = appendField(binary.LittleEndian.AppendUint64(dst, uint64(a.FiredAt.UnixNano())), a.TickEventID)
	if a.PriceBefore == nil {
		return dst
	}
	return appendDecimal(dst, *a.PriceBefore, true)
}

// DecodeValue sets every field but Symbol from b, as [Alert.AppendValue] wrote
// it. On an error a is unchanged.
func (a *Alert) DecodeValue(b []byte) error {
	r := reader{buf: b}
	rule, price, nanos, eventID := r.rule(a.Symbol), r.decimal(r.varint(), true), r.word(), r.field()
	if r.err != nil {
		return fmt.Errorf("decode alert: %w", r.err)
	}
	in := alertOf(&rule, price, int64(nanos))
	in.EventID = string(eventID)
	if r.more() {
		in.FiredAt, in.TickEventID = time.Unix(0, int64(r.word())).UTC(), string(r.field())
	}
	if r.more() {
		in.PriceBefore = new(r.decimal(r.varint(), true))
	}
	if err := r.finish(); err != nil {
		return fmt.Errorf("decode alert: %w", err)
	}
	*a = in
	return nil
}
