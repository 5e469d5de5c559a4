package log

import (
	"context"
	"iter"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// An Item is an entry of any Redis stream: its ID, and its names and values.
type Item struct {
	ID     wire.ID
	Fields resp.Reply
}

// ItemOf reads one from a reply.
func ItemOf(r resp.Reply) Item {
	id, _ := wire.ParseID(r.At(0).Text()) // it is Redis's own
	return Item{id, r.At(1)}
}

// Items yields a stream's entries up to an ID or "+", so many at a time.
func Items(ctx context.Context, client resp.Client, stream, from, to string, count int) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for more := true; more && from != "("+to; {
			reply, err := resp.Do(ctx, client, resp.Command("XRANGE", stream, from, to, "COUNT", count))
			if err != nil {
				yield(Item{}, err)
			}
			for entry := range reply.Items() {
				if !yield(ItemOf(entry), nil) {
					return
				}
				from = "(" + entry.At(0).Text()
			}
			more = reply.Len() == count
		}
	}
}
