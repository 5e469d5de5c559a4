package tally

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/shard"
)

// The topic and the group that pass their records on to the topic Relayed, where Group counts them.
const (
	RelayTopic = "to-relay"
	RelayGroup = "relays"
	Relayed    = "relayed"
)

// Relay keeps each key's records in its state until a timer emits them. So they
// are counted as they should be only if batches, timers and EmitTo all are exact.
func Relay(_ context.Context, batch []shard.KeyBatch[[][]byte]) error {
	for _, k := range batch {
		for _, r := range k.Records {
			if _, fired := r.Timer(); fired {
				for _, value := range *k.State {
					r.EmitTo(Relayed, k.Key, value)
				}
				*k.State = nil
				continue
			}
			*k.State = append(*k.State, append([]byte(nil), r.Value()...))
			if len(*k.State) == 1 {
				r.SetTimer("flush", r.Time().Add(100*time.Millisecond), nil)
			}
		}
	}
	return nil
}
