package topology

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/script"
)

var touchScript = script.New(scripts, "touch")

// Look reads what has changed in some slots, or in all, and writes nothing.
func (t *Topic) Look(ctx context.Context, slots ...Slot) error {
	if len(slots) == 0 {
		slots = t.allSlots()
	}
	versions := make([]*resp.Call, len(slots))
	for i, s := range slots {
		versions[i] = s.Version()
	}
	err := resp.Run(ctx, t.Client, versions...)
	var changed []Slot
	for i, s := range slots {
		if versions[i].Err == nil && !s.IsAt(versions[i]) {
			changed = append(changed, s)
		}
	}
	return cmp.Or(t.read(ctx, changed), err, t.Check())
}

// Version returns the call that tells whether the slot is worth a Look.
func (s Slot) Version() *resp.Call { return resp.Command("HGET", s.MetaKey(), versionField) }

// IsAt reports whether a call of Version has found the slot as this process knows it.
func (s Slot) IsAt(version *resp.Call) bool {
	stored, _ := s.Topic.family.slot(s.Index)
	return stored != nil && stored.version != "" && stored.version == version.Reply.Text()
}

// read fetches the metas of some slots. One that has forgotten the topic counts only if another remembers it.
func (t *Topic) read(ctx context.Context, slots []Slot) error {
	f, call := t.family, t.family.nextCall()
	metas, failure := t.fetch(ctx, slots)
	if slices.ContainsFunc(metas, func(m *slotMeta) bool { return m != nil && m.wishes.incarnation(f.path) < f.id }) {
		slots = t.allSlots()
		metas, failure = t.fetch(ctx, slots)
		if !slices.ContainsFunc(metas, func(m *slotMeta) bool { return m != nil && m.wishes.incarnation(f.path) >= f.id }) {
			if failure == nil {
				f.vanish(call)
			}
			return cmp.Or(failure, fault.ErrGone)
		}
	}
	for i, m := range metas {
		if m != nil {
			f.learn(slots[i].Index, call, m)
		}
	}
	return failure
}

// fetch returns nil for each slot that cannot be read, and the first such failure.
func (t *Topic) fetch(ctx context.Context, slots []Slot) (metas []*slotMeta, failure error) {
	calls := make([]*resp.Call, len(slots))
	for i, s := range slots {
		calls[i] = resp.Command("HGETALL", s.MetaKey())
	}
	failure, metas = resp.Run(ctx, t.Client, calls...), make([]*slotMeta, len(slots))
	for i, c := range calls {
		if c.Err == nil {
			var err error
			metas[i], err = decodeMeta(c.Reply.Fields())
			failure = cmp.Or(err, failure)
		}
	}
	return metas, failure
}

// Sync is Look, and then brings those of the slots that are behind up to the wishes that this process knows.
func (t *Topic) Sync(ctx context.Context, slots ...Slot) error {
	if len(slots) == 0 {
		slots = t.allSlots()
	}
	for {
		failure := t.Look(ctx, slots...)
		if fault.Classify(failure) == fault.Fatal {
			return failure
		}
		if err := t.catchUp(ctx, slots); !errors.Is(err, fault.ErrStale) || failure != nil {
			return cmp.Or(failure, err)
		}
	}
}

// catchUp changes those of some slots that were last seen behind.
func (t *Topic) catchUp(ctx context.Context, slots []Slot) error {
	var changes []change
	for _, s := range slots {
		if stored, planned := t.family.slot(s.Index); stored != nil && (stored.version == "" || !stored.equal(planned)) {
			changes = append(changes, s.newChange(stored, planned))
		}
	}
	return t.apply(ctx, changes...)
}

func (t *Topic) apply(ctx context.Context, changes ...change) error {
	calls, number := make([]*resp.Call, len(changes)), t.family.nextCall()
	for i, c := range changes {
		calls[i] = c.Call
	}
	err := resp.Run(ctx, t.Client, calls...)
	for _, c := range changes {
		if c.Outcome() == nil {
			t.family.learn(c.slot.Index, number, c.to)
		}
	}
	return err
}

// wish stores the wishes that decide makes of the present ones. Once the home has
// them they hold, and the other slots get them from whoever comes next if not from here.
func (t *Topic) wish(ctx context.Context, decide func(wishes) (map[subject]string, error)) error {
	home := t.Home()
	for lookedAround := len(t.family.tags) == 1; ; {
		if err := t.Sync(ctx, home); err != nil {
			return err
		}
		stored, planned := t.family.slot(0)
		values, err := decide(planned.wishes)
		if err != nil || len(values) == 0 {
			return err
		}
		if !lookedAround { // the home may have forgotten what would change the decision
			lookedAround = true
			_ = t.Look(ctx)
			continue
		}
		if err := home.grant(ctx, stored, planned.wishes, values); !errors.Is(err, fault.ErrStale) {
			return err
		}
	}
}

// grant adds wishes to those that are known, if the home still is as it was seen.
func (s Slot) grant(ctx context.Context, stored *slotMeta, known wishes, values map[subject]string) error {
	t := s.Topic
	now, err := t.Time(ctx)
	if err != nil {
		return err
	}
	made, stamp := wishes{}, stampAfter(known.latest(), now)
	for about, value := range values {
		made[about] = wish{stamp, value}
	}
	if err := t.apply(ctx, s.newChange(stored, stored.following(known.merge(made), true))); err != nil {
		return err
	}
	if others := t.allSlots()[1:]; len(others) > 0 && t.Check() == nil {
		_ = t.Sync(ctx, others...)
	}
	return nil
}

// set makes one wish, unless it holds already.
func (t *Topic) set(ctx context.Context, path, kind, value string) error {
	return t.wish(ctx, func(w wishes) (map[subject]string, error) { return w.unlessSo(path, kind, value), nil })
}

func (w wishes) unlessSo(path, kind, value string) map[subject]string {
	if w.has(path, kind) && w.value(path, kind) == value {
		return nil
	}
	return map[subject]string{{path, kind}: value}
}

// renew makes a wish whose stamp is all that matters.
func (t *Topic) renew(ctx context.Context, path, kind string) error {
	return t.wish(ctx, func(wishes) (map[subject]string, error) { return map[subject]string{{path, kind}: ""}, nil })
}

// AwaitReplicas returns once so many replicas of each slot have all that it has.
func (t *Topic) AwaitReplicas(ctx context.Context, replicas int) error {
	var calls []*resp.Call
	for _, s := range t.allSlots() {
		c := touchScript.Call([]string{s.MetaKey()})
		c.Replicas, calls = replicas, append(calls, c)
	}
	return resp.Run(ctx, t.Client, calls...)
}
