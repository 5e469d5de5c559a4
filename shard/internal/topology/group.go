package topology

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Mode is that of a group.
type Mode string

// The modes.
const (
	Ordered   Mode = "ordered"
	Competing Mode = "competing"
)

// Check refuses a member that wants another mode than its group's.
func (m Mode) Check(wanted Mode) error {
	if m != wanted {
		return fmt.Errorf("its mode is %s, not %s; use another group", m, wanted)
	}
	return nil
}

// A Group is a handle of a consumer group, as a Topic is of a topic.
type Group struct {
	Topic      *Topic
	Name, Path string
	Mode       Mode
	// Start is the time from which it reads the shards.
	Start wire.Micros

	incarnation Stamp
}

func groupPath(topic, name string) string { return topic + "/" + escape(name) }

// mode returns that of the group at a path, or "" if there is none.
func (w wishes) mode(path string) Mode {
	mode, _, _ := strings.Cut(w.value(path, groupWish), " ")
	return Mode(mode)
}

func (w wishes) identity(path string) string {
	return string(w.mode(path)) + " " + string(w.incarnation(path))
}

// groups returns the names of a topic's, sorted.
func (w wishes) groups(topic string) (names []string) {
	for _, path := range w.paths(groupWish) {
		if parent, name := split(path); parent == topic {
			names = append(names, unescape(name))
		}
	}
	slices.Sort(names)
	return names
}

// KnownGroup returns a group, or nil.
func (t *Topic) KnownGroup(name string) *Group {
	w, path := t.family.known(), groupPath(t.Path, name)
	mode, start, exists := strings.Cut(w.value(path, groupWish), " ")
	if !exists {
		return nil
	}
	return &Group{Topic: t, Name: name, Path: path, Mode: Mode(mode), Start: wire.Micros(resp.Number(start)), incarnation: w.incarnation(path)}
}

// Group returns a group, or ErrNotFound.
func (t *Topic) Group(ctx context.Context, name string) (*Group, error) {
	if err := t.find(ctx, groupPath(t.Path, name), groupWish); err != nil {
		return nil, err
	}
	if g := t.KnownGroup(name); g != nil {
		return g, nil
	}
	return nil, fault.ErrNotFound
}

// Groups returns all groups, by name.
func (t *Topic) Groups() (groups []*Group) {
	for _, name := range t.family.known().groups(t.Path) {
		if g := t.KnownGroup(name); g != nil {
			groups = append(groups, g)
		}
	}
	return groups
}

// A Beginning is where a new group begins: at a time in the shards, and after an entry in the plain stream.
type Beginning struct {
	At    wire.Micros
	After wire.ID
	// If that is where a Redis group had come, it gets the entries that were Pending there too. They are in order.
	Adopted bool
	Pending []wire.ID
	// Lost counts the entries that it should have got, and that are gone.
	Lost int64
}

// Register returns a group, which it creates if need be, and refuses one of the other mode.
func (t *Topic) Register(ctx context.Context, name string, mode Mode, b Beginning) (g *Group, isNew bool, err error) {
	path := groupPath(t.Path, name)
	err = t.wish(ctx, func(w wishes) (map[subject]string, error) {
		isNew = !w.has(path, groupWish)
		switch {
		case !isNew:
			return nil, w.mode(path).Check(mode)
		case mode == Competing && w.has(t.Path, framedWish):
			return nil, fault.ErrFramed
		}
		made := map[subject]string{{path, groupWish}: fmt.Sprint(mode, " ", int64(b.At)), {path, afterWish}: b.After.String()}
		if b.Adopted {
			made[subject{path, adoptedWish}] = wire.EncodeIDs(b.Pending)
		}
		return made, nil
	})
	g = t.KnownGroup(name)
	if err == nil && g == nil {
		err = fault.ErrDeleted
	}
	return g, isNew, err
}

// Expect notes that records are addressed to a group that may not exist yet, so that they go with the topic.
func (t *Topic) Expect(ctx context.Context, group string) error {
	return t.set(ctx, groupPath(t.Path, group), expectedWish, "")
}

// Check fails if g or its topic is known to have been deleted.
func (g *Group) Check() error {
	if err := g.Topic.Check(); err != nil {
		return err
	}
	if w := g.Topic.family.known(); w.incarnation(g.Path) != g.incarnation || w.mode(g.Path) != g.Mode {
		return fault.ErrDeleted
	}
	return nil
}

// set makes a wish for g, and none that a later group of its name would inherit.
func (g *Group) set(ctx context.Context, kind, value string) error {
	return g.Topic.wish(ctx, func(w wishes) (map[subject]string, error) { return w.unlessSo(g.Path, kind, value), g.Check() })
}

// Competing reports whether that is g's mode.
func (g *Group) Competing() bool { return g.Mode == Competing }

// Slots returns those in which g commits.
func (g *Group) Slots() []Slot {
	if g.Competing() {
		return []Slot{g.Topic.Home()}
	}
	return g.Topic.Slots()
}

// Space returns that of g's keys in a slot.
func (g *Group) Space(s Slot) Space { return s.Space().Group(g.Name) }

// Generation returns the one in which an ordered group is in a slot.
func (g *Group) Generation(s Slot) Generation {
	snapshot := s.Snapshot()
	for _, generation := range snapshot.Generations() {
		if generation.Stamp == snapshot.meta.places[g.Path] {
			return generation
		}
	}
	return s.Open() // the group is gone, which every script finds
}

// Place returns a field of a slot's meta, and the value that it has while g is in a generation there.
func (g *Group) Place(in Generation) (field, value string) {
	return g.Path + " " + placeKind, string(in.Stamp) + " " + string(g.incarnation)
}

// Identity returns a field of the topic's head in each slot, and the value that it has while g exists.
func (g *Group) Identity() (field, value string) {
	return ModeField(g.Name), string(g.Mode) + " " + string(g.incarnation)
}

// GenerationsField returns the field of a slot's meta that lists those of t.
func (t *Topic) GenerationsField() string { return t.Path + " " + generationsKind }

// After returns the last entry of the plain stream before the group's start.
func (g *Group) After() wire.ID {
	id, _ := wire.ParseID(g.Topic.family.known().value(g.Path, afterWish)) // or there is none
	return id
}

// Adopted reports whether the group has taken over a Redis group.
func (g *Group) Adopted() bool { return g.Topic.family.known().has(g.Path, adoptedWish) }

// Pending returns the entries that such a group gets although they lie before its start, in order.
func (g *Group) Pending() []wire.ID {
	return wire.DecodeIDs(g.Topic.family.known().value(g.Path, adoptedWish))
}

// SetAfter changes what After returns.
func (g *Group) SetAfter(ctx context.Context, id wire.ID) error {
	return g.Topic.everywhere(ctx, g.set(ctx, afterWish, id.String()))
}

// Paused reports whether the group's members are to handle nothing.
func (g *Group) Paused() bool { return g.Topic.family.known().value(g.Path, pausedWish) == "true" }

// Pause sets that.
func (g *Group) Pause(ctx context.Context, paused bool) error {
	return g.set(ctx, pausedWish, strconv.FormatBool(paused))
}

// AnnounceDecoder notes, until g is deleted, that its members bring a decoder.
func (g *Group) AnnounceDecoder(ctx context.Context) error {
	return g.set(ctx, decoderWish, "")
}

// HasDecoder reports whether any group has announced a decoder.
func (t *Topic) HasDecoder() bool { return len(t.family.known().paths(decoderWish)) > 0 }

// Delete removes a group with all that it stored, and its outputs. Its members end with ErrDeleted.
func (g *Group) Delete(ctx context.Context) error {
	return g.Topic.everywhere(ctx, g.Topic.renew(ctx, g.Path, deletedWish))
}
