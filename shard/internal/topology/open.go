package topology

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
)

// The numbers of shards and, on a Cluster, of slots that a topic has unless told, and at most.
const (
	DefaultShards = 16
	MaxShards     = 1024
	DefaultSlots  = 16
	MaxSlots      = 64
)

// A Shape is that of a new topic. A zero stands for the default.
type Shape struct{ Shards, Slots int }

// Open reads a topic. If it is missing and there is a shape, it is created.
func Open(ctx context.Context, client resp.Client, name string, create *Shape) (*Topic, error) {
	for key := HomeKey(name); ; {
		home, err := readMeta(ctx, client, key)
		if err != nil {
			return nil, err
		}
		onCluster, w := client.Master(key) != "", home.wishes
		if len(w) == 0 && onCluster {
			if w, err = recall(ctx, client, name); err != nil {
				return nil, err
			}
		}
		if made := w[subject{escape(name), topicWish}]; made.value != "" {
			t := newTopic(client, name, made)
			t.family.wishes = w
			t.family.learn(0, t.family.nextCall(), home)
			return t, nil
		}
		if create == nil {
			return nil, fault.ErrNotFound
		}
		if t, err := create.create(ctx, client, name, home, w.latest(), onCluster); !errors.Is(err, fault.ErrStale) {
			return t, err
		}
	}
}

func readMeta(ctx context.Context, client resp.Client, key string) (*slotMeta, error) {
	stored, err := resp.Do(ctx, client, resp.Command("HGETALL", key))
	if err != nil {
		return nil, err
	}
	return decodeMeta(stored.Fields())
}

// recall returns the wishes that another master has of a topic whose home has none.
func recall(ctx context.Context, client resp.Client, name string) (w wishes, err error) {
	var calls []*resp.Call
	for _, tag := range oppositeTags(name) {
		calls = append(calls, resp.Command("HGETALL", newSpace(tag, escape(name)).Key(meta)))
	}
	if err := resp.Run(ctx, client, calls...); err != nil {
		return nil, err
	}
	for _, c := range calls {
		m, err := decodeMeta(c.Reply.Fields())
		if err != nil {
			return nil, err
		}
		w = w.merge(m.wishes)
	}
	return w, nil
}

func newTopic(client resp.Client, name string, made wish) *Topic {
	slots := min(max(1, int(resp.Number(made.value))), MaxSlots)
	return &Topic{Client: client, Name: name, Path: escape(name), family: newFamily(name, made.stamp, slots), incarnation: made.stamp, slots: slots}
}

func (s Shape) create(ctx context.Context, client resp.Client, name string, home *slotMeta, latest Stamp, onCluster bool) (*Topic, error) {
	clock, err := resp.Do(ctx, client, resp.CommandAt(HomeKey(name), "TIME"))
	if err != nil {
		return nil, err
	}
	owns, err := ownsStream(ctx, client, name, clock.Time())
	if err != nil {
		return nil, err
	}
	shards, slots := cmp.Or(s.Shards, DefaultShards), cmp.Or(s.Slots, 1)
	if s.Slots == 0 && onCluster {
		slots = min(shards, DefaultSlots)
	}
	made := wish{stampAfter(latest, clock.Time()), strconv.Itoa(slots)}
	t := newTopic(client, name, made)
	w := wishes{{t.Path, topicWish}: made, {t.Path, shardsWish}: {made.stamp, strconv.Itoa(t.Round(shards))}}
	if owns {
		w[subject{t.Path, trimPlainWish}] = wish{made.stamp, string(Retained)}
	}
	if err := t.apply(ctx, t.Home().newChange(home, home.following(w, true))); err != nil {
		return nil, err
	}
	if slots > 1 {
		err = t.Sync(ctx)
	}
	return t, err
}

// Delete removes a topic with its groups and outputs, but for the plain stream, which others may read.
func (t *Topic) Delete(ctx context.Context) error {
	if t.IsOutput() {
		return errors.New("an output goes with its group")
	}
	// The others must have been read before, since nothing reads a topic that is gone.
	for {
		if err := t.Sync(ctx); err != nil {
			return ignoreGone(err)
		}
		stored, planned := t.family.slot(0)
		err := t.Home().grant(ctx, stored, planned.wishes, map[subject]string{{t.Path, topicWish}: ""})
		if err == nil {
			break
		} else if !errors.Is(err, fault.ErrStale) {
			return err
		}
	}
	for others := t.allSlots()[1:]; ; {
		if err := t.catchUp(ctx, others); !errors.Is(err, fault.ErrStale) {
			return err
		}
		if err := t.read(ctx, others); err != nil {
			return err
		}
	}
}

func ignoreGone(err error) error {
	if errors.Is(err, fault.ErrGone) {
		return nil
	}
	return err
}
