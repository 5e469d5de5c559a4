package scan

import (
	"errors"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A lane is a stream in a merge. It had entries up to end when the slot's time was until, of which some are fetched.
type lane struct {
	*log.Reader
	end     wire.Position
	until   wire.Micros
	entries []log.Entry
}

func (l *lane) needsRead() bool { return len(l.entries) == 0 && l.At.Bytes < l.end.Bytes }

// ready reports whether the first entry was there when the ends were read.
func (l *lane) ready() bool {
	return len(l.entries) > 0 && l.entries[0].End.Bytes <= l.end.Bytes && wire.MicrosOf(l.entries[0].Appended) <= l.until
}

func (l *lane) followsLoss() bool { return len(l.entries) > 0 && l.entries[0].Lost > 0 }

// take enters what a read has fetched.
func (l *lane) take(reply resp.Reply) error {
	entries, _, err := l.Decode(reply)
	if errors.Is(err, fault.ErrRewound) {
		return errAstray
	}
	l.entries = append(l.entries, entries...)
	return err
}

// byID is a heap of lanes, by their first entries.
type byID []*lane

func (h byID) Len() int           { return len(h) }
func (h byID) Less(i, j int) bool { return h[i].entries[0].First.Compare(h[j].entries[0].First) < 0 }
func (h byID) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byID) Push(l any)        { *h = append(*h, l.(*lane)) }

func (h *byID) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
