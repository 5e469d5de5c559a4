package live

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// A change of rules, candles or a quote is a record that is addressed to the group. Its first byte is one of these.
const (
	// deleteRule is followed by an ID. In format 2 a zero byte and the owner that it must have may follow.
	deleteRule = 'd'
	// putRule is followed by the plain stream's last ID, as two words, and the rule.
	putRule = 'p'
	// addRule is putRule for an ID that was made up, so that there is no rule to look for.
	addRule = 'a'
	// offerRule is putRule for one that is passed over if unchanged. A third word has the time since it may have fired.
	offerRule   = 'o'
	deleteRules = 'x'
	// importCandles is followed by their length in 4 bytes, and the candles.
	importCandles = 'i'
	resetQuote    = 'z'
	// emitQuote changes nothing, but has the quote emitted to [NotifiedQuotes].
	emitQuote = 'q'
)

var errNoChange = errors.New("the record is addressed to the group, but is no change of rules")

func encodePut(p *ticker.Put) []byte {
	value := append(make([]byte, 0, 128), putRule)
	value = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(value, p.After.Major), p.After.Minor)
	if p.New {
		value[0] = addRule
	} else if p.SkipUnchanged {
		value[0] = offerRule
		value = binary.BigEndian.AppendUint64(value, uint64(p.FiredWithin))
	}
	return p.Rule.AppendValue(value)
}

// decodePut returns nil for another kind of change.
func decodePut(symbol string, value []byte, stored time.Time) (*ticker.Put, error) {
	header := 1 + 8 + 8
	if len(value) > 0 && value[0] == offerRule {
		header += 8
	}
	if len(value) <= header || value[0] != putRule && value[0] != addRule && value[0] != offerRule {
		return nil, nil
	}
	p := &ticker.Put{Rule: ticker.Rule{Symbol: symbol}, Stored: stored, New: value[0] == addRule, SkipUnchanged: value[0] == offerRule}
	p.After = (ticker.Seq{Major: binary.BigEndian.Uint64(value[1:]), Minor: binary.BigEndian.Uint64(value[9:])})
	if p.SkipUnchanged {
		p.FiredWithin, p.Handled = time.Duration(binary.BigEndian.Uint64(value[17:])), time.Now()
	}
	return p, p.Rule.DecodeValue(value[header:])
}

func encodeDelete(id, owner string) []byte {
	if owner != "" {
		id += "\x00" + owner
	}
	return append([]byte{deleteRule}, id...)
}

func decodeDelete(value []byte) (id, owner string, ok bool) {
	if len(value) == 0 || value[0] != deleteRule {
		return "", "", false
	}
	id, owner, _ = strings.Cut(string(value[1:]), "\x00")
	return id, owner, true
}

// ViewChange reads the value of a record that an [Editor] addressed to a group.
// It returns the rule that is put, or else the ID of the one that is deleted.
// For any other value it returns neither.
func ViewChange(symbol string, value []byte) (put *ticker.Rule, deleted string) {
	if p, err := decodePut(symbol, value, time.Time{}); p != nil && err == nil && p.Rule.Validate() == nil {
		return &p.Rule, ""
	}
	deleted, _, _ = decodeDelete(value)
	return nil, deleted
}

// needsMarket reports whether a change can only have been sent to a topic of format 2.
func needsMarket(value []byte) bool {
	p, _ := decodePut("", value, time.Time{}) // what is wrong with it shows when it is applied
	return p != nil && p.Rule.Extended()
}

// prefetchChange tells the batch which rows a change will read.
func prefetchChange(r *shard.Record) {
	p, err := decodePut(r.Key(), r.Value(), storedAt(r))
	if id, _, ok := decodeDelete(r.Value()); ok {
		p = &ticker.Put{Rule: ticker.Rule{ID: id}}
	}
	if p != nil && err == nil {
		for _, name := range p.Reads() {
			r.PrefetchRow(name)
		}
	}
}

// applyChange fails only where a retry would. If Redis cannot be read, the rows
// look empty and it is the engine that fails the call.
func applyChange(r *effects, state *ticker.State, m *ticker.Market) error {
	value, rows := r.Value(), ticker.Rows(r)
	if m == nil {
		rows = r.Record
	}
	if id, owner, ok := decodeDelete(value); ok {
		return state.DeleteRuleOf(owner, r.Key(), id, rows)
	}
	switch put, err := decodePut(r.Key(), value, storedAt(r.Record)); {
	case err != nil:
		return err
	case put != nil:
		if err := state.PutRule(put, m, rows); err != nil {
			return fmt.Errorf("refuse rule %q: %w", put.Rule.ID, err)
		}
		return nil
	case len(value) == 1 && value[0] == deleteRules:
		return state.DeleteRules(r.Key(), rows)
	case m != nil && len(value) > 5 && value[0] == importCandles:
		return m.Import(state, ticker.Length(binary.BigEndian.Uint32(value[1:])), value[5:], r)
	case m != nil && len(value) == 1 && value[0] == resetQuote:
		return m.Reset(state, r)
	case len(value) == 1 && value[0] == emitQuote:
		r.CancelTimer(string(NotifiedQuotes))
		NotifiedQuotes.emit(r.Record, state)
		return nil
	}
	return errNoChange
}
