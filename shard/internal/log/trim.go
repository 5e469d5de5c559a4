package log

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var trimScript = script.New(scripts, "trim")

// A log may pass its age, and is trimmed below its size, by one part in slack. So few trims have anything to do.
const slack = 16

// trimPage is how many streams one script trims. Each script is a round trip, so that other clients have their turns.
const trimPage = 8

// keptGenerations is how many keep handled records, so that those alone never stop a reshard.
const keptGenerations = topology.MaxGenerations / 2

// CheckpointField returns the field of a group's progress that has its checkpoint in a shard.
func CheckpointField(shard int) string { return strconv.Itoa(shard) + ":at" }

// Trim applies the retention to a topic and its outputs, and deletes the generations that are done with.
func Trim(ctx context.Context, t *topology.Topic) error {
	failure := t.Sync(ctx)
	if fault.Classify(failure) == fault.Fatal {
		return failure
	}
	var trims []*trim
	for _, log := range t.Family() {
		for _, slot := range log.Slots() {
			trims = append(trims, newTrim(slot))
		}
	}
	return cmp.Or(failure, runTrims(ctx, trims))
}

// TrimFull is Trim for a log that takes no more in a slot. It reports whether that is still at its size,
// and which group has the most to handle there.
func TrimFull(ctx context.Context, slot topology.Slot) (staysFull bool, holder string, err error) {
	t := newTrim(slot)
	t.wanted, t.floor = 1, math.MaxInt64 // so that it looks at the groups
	err = runTrims(ctx, []*trim{t})
	for _, group := range slices.Sorted(maps.Keys(t.held)) {
		if t.held[group] > t.held[holder] {
			holder = group
		}
	}
	return t.staysFull, holder, err
}

// GiveUp drops about so many bytes of what every group has handled, whatever the retention. It
// begins with the largest of some logs, and takes none below a floor.
func GiveUp(ctx context.Context, logs []topology.Slot, bytes, floor int64) error {
	heads, err := ReadHeads(ctx, logs...)
	trims := make([]*trim, len(logs))
	for i, slot := range logs {
		trims[i] = newTrim(slot)
		trims[i].head, trims[i].floor = heads[i], floor
	}
	slices.SortStableFunc(trims, func(a, b *trim) int { return cmp.Compare(b.head.Used(), a.head.Used()) })
	for _, t := range trims {
		if err == nil && bytes > 0 && t.head.Used() > floor {
			t.wanted = bytes
			err = runTrims(ctx, []*trim{t})
			bytes -= t.chosen
		}
	}
	return err
}

// A trim is that of one log in one slot.
type trim struct {
	topology.Snapshot
	// Beyond the retention, wanted bytes are to go, as far as the log has more than floor.
	wanted, floor int64
	head          Head
	// held has the bytes that each group has yet to handle.
	held      map[string]uint64
	chosen    int64
	staysFull bool
}

func newTrim(slot topology.Slot) *trim {
	return &trim{Snapshot: slot.Snapshot(), held: map[string]uint64{}}
}

// runTrims goes on past a slot that fails.
func runTrims(ctx context.Context, trims []*trim) (failure error) {
	var calls []*resp.Call
	for _, t := range trims {
		calls = append(calls, resp.Command("HGETALL", HeadKey(t.Slot)))
	}
	clock := trims[0].Clock()
	failure = trims[0].Topic.Run(ctx, append(calls, clock)...)
	for i, t := range trims {
		t.head, t.Snapshot = calls[i].Reply.Fields(), t.Slot.Snapshot() // which an earlier trim may have changed
		if calls[i].Err != nil || clock.Err != nil {
			continue
		}
		if err := t.run(ctx, clock.Reply.Time()); !errors.Is(err, fault.ErrStale) { // the next trim sees what has changed
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}

// A candidate is a stream that has frames.
type candidate struct {
	Stream
	// Its frames from start to handled may go, and those up to least are to, whatever their age.
	start, handled, least, end uint64
	aged, unwanted             bool
}

func (t *trim) run(ctx context.Context, now time.Time) error {
	age, used, keep := t.Topic.Retention().Age, t.head.Used(), resp.Number(t.head["keep"])
	before, generations := wire.MicrosOf(now.Add(-age)), t.Generations()
	candidates := t.candidates(generations, wire.MicrosOf(now.Add(-age-age/slack)))
	excess := min(t.wanted, used-t.floor)
	if used > keep-keep/slack/2 || used >= keep {
		excess = max(1, excess, used-keep+keep/slack)
	}
	if excess > 0 || t.wanted > 0 || slices.ContainsFunc(candidates, func(c candidate) bool { return c.aged || c.unwanted }) {
		if err := t.findHandled(ctx, candidates); err != nil {
			return err
		}
		t.chosen = t.choose(candidates, excess)
		t.staysFull = used-t.chosen >= keep
		if err := t.drop(ctx, candidates, before); err != nil {
			return err
		}
	}
	if len(generations) < 2 || slices.Contains(slices.Collect(maps.Values(t.Places())), generations[0].Stamp) ||
		slices.ContainsFunc(candidates, func(c candidate) bool { return c.Stamp == generations[0].Stamp && c.least < c.end && !c.aged }) {
		return nil
	}
	return t.retire(ctx, generations[0])
}

// candidates returns the streams with frames. Those that may have one from before a time are aged.
func (t *trim) candidates(generations []topology.Generation, before wire.Micros) (found []candidate) {
	for i, g := range generations {
		for _, s := range Streams(g) {
			start, oldest := t.head.Start(s)
			if end, _ := t.head.End(s); end.Bytes > start.Bytes {
				found = append(found, candidate{
					Stream: s, start: start.Bytes, handled: end.Bytes, least: start.Bytes, end: end.Bytes,
					aged: oldest < before, unwanted: len(generations)-i > keptGenerations,
				})
			}
		}
	}
	return found
}

func (t *trim) progressKey(group string, in topology.Stamp) string {
	return t.Space().Group(group).In(in).Key(topology.Progress)
}

// findHandled reads the checkpoints, which the script then checks. Without a group, a topic is all unread and an output is all free to go.
func (t *trim) findHandled(ctx context.Context, candidates []candidate) error {
	places := t.Places()
	for i := 0; i < len(candidates) && len(places) == 0 && !t.Topic.IsOutput(); i++ {
		candidates[i].handled = candidates[i].start
	}
	for _, group := range slices.Sorted(maps.Keys(places)) {
		stored, err := t.Topic.Do(ctx, resp.Command("HGETALL", t.progressKey(group, places[group])))
		if err != nil {
			return err
		}
		progress := stored.Fields()
		for i := range candidates {
			c := &candidates[i]
			at, _ := wire.CutPosition(progress[CheckpointField(c.Shard)])
			switch {
			case c.Stamp < places[group]:
				continue
			case c.Stamp > places[group]:
				at = wire.Position{}
			}
			handled := min(max(at.Bytes, c.start), c.end)
			c.handled, t.held[group] = min(c.handled, handled), t.held[group]+c.end-handled
		}
	}
	return nil
}

// choose says how much of each stream is to go, so that about so many bytes do. It takes the
// older generations first, and the same share of each stream of one. It returns how many bytes those are.
func (t *trim) choose(candidates []candidate, excess int64) (chosen int64) {
	free := map[topology.Stamp]uint64{}
	for _, c := range candidates {
		free[c.Stamp] += c.handled - c.start
	}
	var share float64
	for i := range candidates {
		c := &candidates[i]
		if i == 0 || c.Stamp != candidates[i-1].Stamp {
			share = min(1, float64(max(0, excess-chosen))/float64(max(1, free[c.Stamp])))
		}
		if c.unwanted {
			share = 1
		}
		c.least = c.start + uint64(math.Ceil(share*float64(c.handled-c.start)))
		chosen += int64(c.least - c.start)
	}
	return chosen
}

func (t *trim) drop(ctx context.Context, candidates []candidate, before wire.Micros) error {
	var calls []*resp.Call
	var last topology.Stamp
	places, streams := t.Places(), 0
	for _, c := range candidates {
		if c.least == c.start && (!c.aged || c.handled == c.start) {
			continue
		}
		if c.Stamp != last || streams == trimPage {
			call := trimScript.Call([]string{t.MetaKey(), HeadKey(t.Slot)}, t.Version())
			call.Args.AddList(func() {
				for _, group := range slices.Sorted(maps.Keys(places)) {
					if places[group] == c.Stamp {
						call.Args.Add(call.AddKey(t.progressKey(group, c.Stamp)))
					}
				}
			})
			call.Args.Add(int64(max(0, before)))
			calls, last, streams = append(calls, call), c.Stamp, 0
		}
		call := calls[len(calls)-1]
		call.Args.Add(c.Name(), call.AddKey(c.Key()), c.Shard, c.least)
		streams++
	}
	for _, call := range calls {
		if err := t.Topic.Run(ctx, call); err != nil {
			return err
		}
	}
	return nil
}

// retire deletes the oldest generation if it is empty by now, and then looks at the next.
func (t *trim) retire(ctx context.Context, oldest topology.Generation) error {
	head, err := ReadHead(ctx, t.Slot)
	if err != nil {
		return err
	}
	t.head = head
	if len(t.candidates([]topology.Generation{oldest}, 0)) > 0 {
		return nil
	}
	if err := t.Retire(ctx); err != nil {
		return err
	}
	return runTrims(ctx, []*trim{newTrim(t.Slot)})
}
