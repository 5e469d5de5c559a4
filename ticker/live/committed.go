package live

import (
	"context"
	"errors"
	"iter"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// committed reads what a group has committed for a symbol.
type committed struct {
	topic         *shard.Topic
	group, symbol string
}

// state returns the zero state if there is none.
func (c committed) state(ctx context.Context) (state ticker.State, err error) {
	err = shard.States(ctx, c.topic, c.group, func(_ string, s *ticker.State) error {
		state = *s
		return nil
	}, c.symbol)
	return state, err
}

var errEnough = errors.New("no more rows are wanted")

// scan reads the rows. If Redis fails it ends early, and leaves the error in failed.
func (c committed) scan(ctx context.Context, failed *error) ticker.Scan {
	return func(from, to string) iter.Seq2[string, []byte] {
		return func(yield func(string, []byte) bool) {
			err := shard.Rows(ctx, c.topic, c.group, c.symbol, from, to, func(name string, value []byte) error {
				if !yield(name, value) {
					return errEnough
				}
				return nil
			})
			if err != nil && !errors.Is(err, errEnough) {
				*failed = err
			}
		}
	}
}
