package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// Format 2 gives each shard a slot of its own, with all that its keys have. Format 3 has a fixed number of slots.
//
// The step freezes the old keys, and writes the new ones beside them. A slot is complete once it has its meta, and the
// home's comes last, in place of the old. Only what the router and competing groups store stays where it is.

// A rewrite is that step for one family of topics.
type rewrite struct {
	*upgrade
	family []*topic
	// keys are all of ticklane's on this Redis.
	keys  []string
	slots []*writer
	// created is about when the topic was, in µs. The stamps count on from it.
	created int64
}

func toFormat3(ctx context.Context, u *upgrade) error {
	family, err := u.family(ctx)
	if err != nil {
		return err
	}
	r := &rewrite{upgrade: u, family: family}
	if family[0].format() < 3 {
		if err := r.run(ctx); err != nil && !errors.Is(err, errOvertaken) {
			return err
		}
	}
	t, err := topology.Open(ctx, transport.Wrap(u.rdb), u.name, nil)
	if err == nil {
		err = t.Sync(ctx)
	}
	if err != nil {
		return err
	}
	return u.deleteOldKeys(ctx, t)
}

func (r *rewrite) run(ctx context.Context) (err error) {
	if err := r.checkRoom(ctx, nil); err != nil {
		return err
	}
	if err := r.freeze(ctx); err != nil {
		return err
	}
	r.Changed = true
	if r.family, err = r.upgrade.family(ctx); err != nil || r.family[0].format() == 3 {
		return err
	}
	if err := r.upgradeStreams(ctx, r.family); err != nil {
		return err
	}
	if r.keys, err = scanKeys(ctx, r.rdb); err != nil {
		return err
	}
	r.created, r.slots = r.family[0].int64("watched"), newWriters(r.rdb, r.name, r.countSlots())
	for _, t := range r.family {
		if err := r.rewriteTopic(ctx, t); err != nil {
			return fmt.Errorf("%s: %w", t.path, err)
		}
	}
	return r.complete(ctx)
}

// freeze keeps out the members, and then the publishers and commands of every earlier build.
func (r *rewrite) freeze(ctx context.Context) error {
	if err := r.shutOut(ctx); err != nil {
		return err
	}
	family, err := r.upgrade.family(ctx)
	if err != nil {
		return err
	}
	_, err = r.rdb.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, t := range family {
			pipe.Eval(ctx, freezeScript, []string{t.home("meta")})
		}
		return nil
	})
	if err != nil {
		return err
	}
	// No reshard can begin or end by now.
	if family, err = r.upgrade.family(ctx); err != nil {
		return err
	}
	_, err = r.rdb.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, t := range family {
			for _, s := range t.allShards() {
				pipe.Eval(ctx, freezeScript, []string{s.key("head")})
			}
		}
		return nil
	})
	return err
}

// countSlots returns how many the topic gets. On a Cluster, each old shard must lie in one of them.
func (r *rewrite) countSlots() int {
	if _, onCluster := r.rdb.(*redis.ClusterClient); !onCluster {
		return 1
	}
	divides := func(slots int) bool {
		return !slices.ContainsFunc(r.family, func(t *topic) bool {
			return !t.inHome && slices.ContainsFunc(t.generations(), func(g int) bool { return len(t.tags(g))%slots != 0 })
		})
	}
	best := 1
	for slots := 2; slots <= topology.MaxSlots && (slots <= topology.DefaultSlots || best < 3); slots++ {
		if divides(slots) {
			best = slots
		}
	}
	return best
}

// stamp returns that of a generation. The topic's own is that of generation 0.
func (r *rewrite) stamp(generation int) string {
	return fmt.Sprintf("%011s000", strconv.FormatInt(r.created+int64(generation), 36))
}

// slotOf returns the writer of the slot that an old shard lies in.
func (r *rewrite) slotOf(s shard) *writer {
	return r.slotsOf(s.topic)[s.number*len(r.slotsOf(s.topic))/s.count]
}

func (r *rewrite) slotsOf(t *topic) []*writer {
	if t.inHome {
		return r.slots[:1]
	}
	return r.slots
}

func (r *rewrite) rewriteTopic(ctx context.Context, t *topic) error {
	if t.isOutbox() {
		return r.rewriteOutbox(ctx, t)
	}
	if err := r.rewriteLogs(ctx, t); err != nil {
		return err
	}
	for _, g := range t.groups {
		if !g.ordered {
			continue
		}
		for _, s := range t.shards(g.generation) {
			if err := r.rewriteTask(ctx, s, g); err != nil {
				return fmt.Errorf("group %q: %w", g.name, err)
			}
		}
	}
	return r.rewriteMarks(ctx, t)
}

// complete gives each slot its meta. The home switches only once the others' replicas have all.
func (r *rewrite) complete(ctx context.Context) error {
	wishes, err := r.wishes(ctx)
	if err != nil {
		return err
	}
	for i, w := range slices.Backward(r.slots) {
		// The inbox of a group that is not a competing one has only what its early frames now have.
		inboxes := slices.DeleteFunc(slices.Clone(r.keys), func(key string) bool {
			name, ok := r.family[0].groupOf(key, "inbox")
			return !ok || i > 0 || slices.ContainsFunc(r.family[0].groups, func(g group) bool { return g.name == name && !g.ordered })
		})
		if err := w.complete(ctx, append(r.places(i), wishes...), inboxes); err != nil {
			return err
		}
		if err := awaitReplicas(ctx, r.rdb, w.meta); err != nil {
			return err
		}
	}
	return nil
}
