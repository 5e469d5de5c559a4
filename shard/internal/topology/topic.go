package topology

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Topic is a handle of a topic or of an output. Its methods that take no context tell
// what this process has learnt so far. It is safe for concurrent use.
type Topic struct {
	Client resp.Client
	// Replicas is how many must have an append or a commit.
	Replicas int
	// Name is also the key of the plain stream. An output has none, and its Path as its name.
	Name, Path string

	family      *family
	incarnation Stamp
	slots       int
}

// With returns the same topic on another client.
func (t *Topic) With(client resp.Client) *Topic {
	other := *t
	other.Client = client
	return &other
}

// IsOutput reports whether t belongs to a group.
func (t *Topic) IsOutput() bool { return t.Path != t.family.path }

// Incarnation tells t from the others that have had its name.
func (t *Topic) Incarnation() Stamp { return t.incarnation }

// Identity returns a field of each slot's meta, and the value that it has while a topic that is no output exists.
func (t *Topic) Identity() (field, value string) {
	return t.Path + " " + topicWish, string(t.incarnation) + " " + strconv.Itoa(t.slots)
}

// Created returns about when t was.
func (t *Topic) Created() time.Time {
	w := t.family.known()
	return max(t.incarnation, w[subject{t.Path, outputWish}].stamp).Time()
}

// Check fails if t is known to have been deleted.
func (t *Topic) Check() error {
	if !t.family.has(t.Path, t.incarnation) {
		return fault.ErrGone
	}
	return nil
}

// Do makes one call.
func (t *Topic) Do(ctx context.Context, c *resp.Call) (resp.Reply, error) {
	return resp.Do(ctx, t.Client, c)
}

// Run makes calls that do not depend on each other, and returns the first failure.
func (t *Topic) Run(ctx context.Context, calls ...*resp.Call) error {
	return resp.Run(ctx, t.Client, calls...)
}

// Time returns that of the home's server.
func (t *Topic) Time(ctx context.Context) (time.Time, error) {
	clock, err := t.Do(ctx, t.Home().Clock())
	return clock.Time(), err
}

// Home returns the first slot, which has the plain stream.
func (t *Topic) Home() Slot { return Slot{t, 0} }

// Slots returns those over which t is spread.
func (t *Topic) Slots() []Slot { return t.allSlots()[:t.slots] }

func (t *Topic) allSlots() []Slot {
	slots := make([]Slot, len(t.family.tags))
	for i := range slots {
		slots[i] = Slot{t, i}
	}
	return slots
}

// SlotOf returns the slot of a key.
func (t *Topic) SlotOf(key string) Slot { return Slot{t, wire.HashOf(key).Among(t.slots)} }

// Shards returns the number that is wished for.
func (t *Topic) Shards() int { return t.family.known().layout(t.Path).shards }

// Round returns the number of shards that t gets if it is asked for n: a multiple of its slots.
func (t *Topic) Round(n int) int { return min((n+t.slots-1)/t.slots, MaxShards/t.slots) * t.slots }

// Had reports whether the topic had so many shards before a reshard.
func (t *Topic) Had(shards int) bool {
	return slices.Contains(strings.Fields(t.family.known().value(t.Path, shardsWish)), strconv.Itoa(shards))
}

// MaxGenerations is how many generations can wait for a group that is behind.
const MaxGenerations = 64

// Reshard wishes for so many shards, and returns once all slots have opened them.
func (t *Topic) Reshard(ctx context.Context, shards int) error {
	count := strconv.Itoa(t.Round(shards))
	err := t.wish(ctx, func(w wishes) (map[subject]string, error) {
		had := strings.Fields(w.value(t.Path, shardsWish))
		if had[0] == count {
			return nil, nil
		}
		if len(t.Home().Generations()) >= MaxGenerations {
			return nil, fmt.Errorf("%d generations wait for a group that is behind, or for any group at all; run it, or delete it", MaxGenerations)
		}
		had = slices.DeleteFunc(had, func(n string) bool { return n == count })
		return map[subject]string{{t.Path, shardsWish}: count + " " + strings.Join(had, " ")}, nil
	})
	return t.everywhere(ctx, err)
}

// everywhere returns the failure of a wish, or else once all slots have it.
func (t *Topic) everywhere(ctx context.Context, failure error) error {
	if failure != nil || len(t.family.tags) == 1 {
		return failure
	}
	return t.Sync(ctx)
}

// Paused reports whether the topic's publishers have to wait.
func (t *Topic) Paused() bool { return t.family.known().value(t.Path, pausedWish) == "true" }

// Pause makes appends wait, but for the router's, or lets them go on again.
func (t *Topic) Pause(ctx context.Context, paused bool) error {
	return t.everywhere(ctx, t.set(ctx, t.Path, pausedWish, strconv.FormatBool(paused)))
}

// AllowFrames must succeed before frames are published. They exclude competing groups, which would never see them.
func (t *Topic) AllowFrames(ctx context.Context) error {
	return t.wish(ctx, func(w wishes) (map[subject]string, error) {
		for _, name := range w.groups(t.Path) {
			if w.mode(groupPath(t.Path, name)) == Competing {
				return nil, fault.CompetingError{Group: name}
			}
		}
		if t.IsOutput() || w.has(t.Path, framedWish) {
			return nil, nil
		}
		return map[subject]string{{t.Path, framedWish}: ""}, nil
	})
}

// Producer returns the name of a source's marks, which is another once the source is forgotten.
func (t *Topic) Producer(source string) string {
	return "source:" + string(t.family.known()[subject{t.Path, sourceWish + source}].stamp) + ":" + source
}

// Forget gives a source another producer.
func (t *Topic) Forget(ctx context.Context, source string) error {
	return t.renew(ctx, t.Path, sourceWish+source)
}
