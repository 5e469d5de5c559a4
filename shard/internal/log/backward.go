package log

import (
	"context"
	"iter"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// backwardStep is how many bytes of a stream Backward fetches at once.
const backwardStep = 1 << 20

// Backward yields the entries that a stream has by a head, the newest first.
func (s Stream) Backward(ctx context.Context, head Head) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		start, _ := head.Start(s)
		end, _ := head.End(s)
		for to := end.Bytes; to > start.Bytes; to -= min(to, backwardStep) {
			last, first := wire.ID{Major: to, Minor: wire.MaxID.Minor}, wire.ID{Major: to - min(to, backwardStep) + 1}
			reply, err := s.Topic.Do(ctx, resp.Command("XREVRANGE", s.Key(), last.String(), first.String()))
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for stored := range reply.Items() {
				if e, _, _, err := readEntry(s.Key(), ItemOf(stored)); !yield(e, err) {
					return
				}
			}
		}
	}
}
