package live

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// A change of rules, candles or a quote is a record that is addressed to the group. Its first byte is one of these.
const (
	// deleteRule is followed by an ID.
	deleteRule = 'd'
	// putRule is followed by the plain stream's last ID, as two words, and the rule.
	putRule = 'p'
	// addRule is putRule for an ID that was made up, so that there is no rule to look for.
	addRule = 'a'
	// importCandles is followed by their length in 4 bytes, and the candles.
	importCandles = 'i'
	resetQuote    = 'z'

	putHeader = 1 + 8 + 8
)

func encodePut(op byte, rule *ticker.Rule, after shard.ID) []byte {
	value := append(make([]byte, 0, 128), op)
	return rule.AppendValue(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(value, after.Major), after.Minor))
}

func encodeDelete(id string) []byte { return append([]byte{deleteRule}, id...) }

// applyChange fails only where a retry would. If Redis cannot be read, the rows
// look empty and it is the engine that fails the call.
func applyChange(r *shard.Record, state *ticker.State, m *ticker.Market) error {
	switch value := r.Value(); {
	case len(value) > 0 && value[0] == deleteRule:
		err := state.DeleteRule(r.Key(), string(value[1:]), r)
		if *state == (ticker.State{}) {
			r.DeleteState()
		}
		return err
	case len(value) > putHeader && (value[0] == putRule || value[0] == addRule):
		return applyPut(r, state)
	case m != nil && len(value) > 5 && value[0] == importCandles:
		return m.Import(state, ticker.Length(binary.BigEndian.Uint32(value[1:])), value[5:], effects{r})
	case m != nil && len(value) == 1 && value[0] == resetQuote:
		return m.Reset(state, effects{r})
	}
	return errors.New("the record is addressed to the group, but is no change of rules")
}

func applyPut(r *shard.Record, state *ticker.State) error {
	value, rule := r.Value(), ticker.Rule{Symbol: r.Key()}
	if err := rule.DecodeValue(value[putHeader:]); err != nil {
		return err
	}
	if value[0] == putRule {
		if err := state.DeleteRule(rule.Symbol, rule.ID, r); err != nil {
			return err
		}
	}
	after := ticker.Seq{Major: binary.BigEndian.Uint64(value[1:]), Minor: binary.BigEndian.Uint64(value[9:])}
	if err := state.AddRule(rule, after, r); err != nil {
		return fmt.Errorf("refuse rule %q: %w", rule.ID, err)
	}
	return nil
}
