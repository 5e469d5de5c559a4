package room

import (
	"cmp"
	"context"
	"embed"
	"math"
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

//go:embed lua
var scripts embed.FS

var memoryScript = script.New(scripts, "memory")

// fillRate is about how many bytes a second XADD can add to a server.
const fillRate = 32 << 20

// A tier is what is given up once a server has more than so many sixteenths of its maxmemory, until it has one less.
// That begins before it is full, since nothing tells of another client's XADD that was refused.
type tier struct {
	above  int64
	giveUp func(ctx context.Context, s server, bytes int64) error
}

var tiers = []tier{{12, giveUpOldEntries}, {14, giveUpAnyEntries}, {14, giveUpRecords}, {15, giveUpResults}}

// A server is that of one slot.
type server struct {
	topology.Slot
	used, limit int64
	// silent is set if it is full, and does not tell those.
	silent bool
	// slots is how many of the topic's it has.
	slots int64
}

func (s server) excess(above int64) int64 {
	switch {
	case s.silent:
		return math.MaxInt32
	case s.limit == 0 || s.used <= s.limit/16*above:
		return 0
	}
	return s.used - s.limit/16*(above-1)
}

// Relieve gives up what is finished of a topic and its outputs, as far as their servers are nearly full.
// It returns how soon one of those could be full, or 0 if none has a limit.
func Relieve(ctx context.Context, t *topology.Topic) (soon time.Duration, failure error) {
	return relieve(ctx, t, -1)
}

// relieve takes the server of a slot that has refused a write for full, though it may be so only while it holds that request.
func relieve(ctx context.Context, t *topology.Topic, refusing int) (soon time.Duration, failure error) {
	servers, failure := measure(ctx, t.Root())
	var request int64
	if refusing >= 0 {
		request = max(0, servers[refusing].limit-servers[refusing].used)
	}
	for _, tier := range tiers {
		pressed := slices.Clone(servers)
		if refusing >= 0 {
			pressed[refusing].used += request
		}
		pressed = slices.DeleteFunc(pressed, func(s server) bool { return s.excess(tier.above) == 0 })
		for _, s := range pressed {
			failure = cmp.Or(failure, tier.giveUp(ctx, s, s.excess(tier.above)))
		}
		if len(pressed) > 0 {
			servers, _ = measure(ctx, t.Root()) // what has failed is left for the next time
		}
	}
	for _, s := range servers {
		if left := time.Millisecond * time.Duration(max(1, (s.limit-s.used)/(fillRate/1000))); s.limit > 0 || s.silent {
			soon = min(cmp.Or(soon, left), left)
		}
	}
	return soon, failure
}

func measure(ctx context.Context, t *topology.Topic) ([]server, error) {
	slots, onMaster := t.Slots(), map[string]int64{}
	calls, masters := make([]*resp.Call, len(slots)), make([]string, len(slots))
	for i, slot := range slots {
		calls[i], masters[i] = memoryScript.Call([]string{slot.MetaKey()}), t.Client.Master(slot.MetaKey())
		onMaster[masters[i]]++
	}
	err, servers := t.Run(ctx, calls...), make([]server, len(slots))
	for i, c := range calls {
		servers[i] = server{slots[i], c.Reply.At(1).Int(), c.Reply.At(2).Int(), c.Reply.At(3).Int() == 1, onMaster[masters[i]]}
	}
	return servers, err
}

// giveUpOldEntries spares those that another slot needs again if it goes back.
func giveUpOldEntries(ctx context.Context, s server, bytes int64) error {
	if s.Index > 0 || len(s.Topic.Slots()) == 1 {
		return giveUpAnyEntries(ctx, s, bytes)
	}
	now, err := s.Topic.Time(ctx)
	if err != nil {
		return err
	}
	return giveUpEntries(ctx, s, bytes, now.Add(-topology.MovedAge))
}

func giveUpAnyEntries(ctx context.Context, s server, bytes int64) error {
	return giveUpEntries(ctx, s, bytes, time.Time{})
}

func giveUpEntries(ctx context.Context, s server, bytes int64, spared time.Time) (err error) {
	if s.Index == 0 && s.Topic.PlainTrimming() != topology.Never {
		_, err = plain.Trim(ctx, s.Topic, plain.Kept{Since: time.Unix(0, 0), Bytes: math.MaxInt64, Less: bytes, Spared: spared})
	}
	return err
}

func giveUpRecords(ctx context.Context, s server, bytes int64) error {
	if err := s.Sync(ctx); err != nil {
		return err
	}
	outboxes := s.logs(func(o *topology.Topic) bool { return o.Destination() != "" })
	return log.GiveUp(ctx, append(outboxes, s.Slot), bytes/s.slots+1, 0)
}

// Each output keeps its latest results: at most keptResults, which is less than reserve.lua
// takes for a pile, and together an eighth of the server.
const keptResults = 512 << 10

func giveUpResults(ctx context.Context, s server, bytes int64) error {
	outputs := s.logs(func(o *topology.Topic) bool { return o.Destination() == "" })
	if len(outputs) == 0 {
		return nil
	}
	floor := min(keptResults, cmp.Or(s.limit, math.MaxInt64)/8/int64(len(outputs)))
	return log.GiveUp(ctx, outputs, bytes/s.slots+1, floor/int64(len(s.Topic.Slots())))
}

// logs returns some of the outputs that lie in the slot.
func (s server) logs(wanted func(*topology.Topic) bool) (logs []topology.Slot) {
	for _, o := range s.Topic.Family()[1:] {
		if s.Index < len(o.Slots()) && wanted(o) {
			logs = append(logs, o.Slots()[s.Index])
		}
	}
	return logs
}
