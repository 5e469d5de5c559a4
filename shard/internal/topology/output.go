package topology

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// MaxOutputs is how many outputs and outboxes a group may write to.
	MaxOutputs = 64
	// Mover is the one group of an outbox.
	Mover = "mover"
)

// An output lies in the slots where its group commits. It is spread in one of these ways.
const (
	likeTopic = "topic" // it has the shards of the topic, and is resharded with that
	bySlot    = "slots" // it has one shard in each slot, as an outbox does
	inHome    = "home"  // it has one shard, as one of a competing group does
)

func (w wishes) spread(path string) string { return w.value(path, outputWish) }

func rootOf(path string) string {
	root, _, _ := strings.Cut(path, "/")
	return root
}

// slots returns over how many a topic or an output is spread.
func (w wishes) slots(path string) int {
	if w.spread(path) == inHome {
		return 1
	}
	return max(1, int(resp.Number(w.value(rootOf(path), topicWish))))
}

// layout returns the one that is wished for a topic or an output.
func (w wishes) layout(path string) layout {
	output, shards := w[subject{path, outputWish}], w[subject{rootOf(path), shardsWish}]
	if output.value == bySlot || output.value == inHome {
		return layout{output.stamp, w.slots(path)}
	}
	count, _, _ := strings.Cut(shards.value, " ")
	return layout{max(shards.stamp, output.stamp), max(1, int(resp.Number(count)))}
}

func (t *Topic) outputPath(group string, o wire.Output) string {
	return groupPath(t.Path, group) + "/" + string(o.Kind) + escape(o.Name)
}

// at returns the handle of the topic or of one of its family's outputs.
func (t *Topic) at(w wishes, path string) *Topic {
	other := *t
	other.Name, other.Path, other.incarnation, other.slots = path, path, w.incarnation(path), w.slots(path)
	if !other.IsOutput() {
		other.Name = t.family.name
	}
	return &other
}

// Relative returns the topic or the output of t's family that has a path.
func (t *Topic) Relative(path string) *Topic { return t.at(t.family.known(), path) }

// Root returns the topic to which an output belongs, or t.
func (t *Topic) Root() *Topic { return t.Relative(t.family.path) }

// OutputOf returns a group's output, which must exist.
func (t *Topic) OutputOf(group string, o wire.Output) *Topic {
	return t.Relative(t.outputPath(group, o))
}

// CanWrite reports whether g has an output that lies where it commits.
func (g *Group) CanWrite(o wire.Output) bool {
	w, path := g.Topic.family.known(), g.Topic.outputPath(g.Name, o)
	return w.has(path, outputWish) && w.slots(path) == len(g.Slots())
}

// ExistingOutput returns a group's output, or ErrNotFound.
func (t *Topic) ExistingOutput(ctx context.Context, group, name string) (*Topic, error) {
	o := wire.Output{Name: name}
	if err := t.find(ctx, t.outputPath(group, o), outputWish); err != nil {
		return nil, err
	}
	return t.Relative(t.outputPath(group, o)), nil
}

// find fails with ErrNotFound if no slot has a wish.
func (t *Topic) find(ctx context.Context, path, kind string) error {
	err := t.Look(ctx, t.Home())
	if err == nil && len(t.family.tags) > 1 && !t.family.known().has(path, kind) {
		err = t.Look(ctx)
	}
	if err == nil && !t.family.known().has(path, kind) {
		err = fault.ErrNotFound
	}
	return err
}

// Output returns a group's output, and creates it if need be. A group that does not exist is taken to be ordered.
func (t *Topic) Output(ctx context.Context, group string, o wire.Output) (*Topic, error) {
	err := t.wish(ctx, func(w wishes) (map[subject]string, error) {
		made := map[subject]string{}
		return made, t.addOutput(w, made, group, o)
	})
	return t.Relative(t.outputPath(group, o)), err
}

func (t *Topic) addOutput(w wishes, made map[subject]string, group string, o wire.Output) error {
	path, spread := t.outputPath(group, o), likeTopic
	if w.mode(groupPath(t.Path, group)) == Competing || w.spread(t.Path) == inHome {
		spread = inHome
	} else if o.Kind != "" {
		spread = bySlot
	}
	if w.has(path, outputWish) {
		if spread == inHome && w.slots(path) > 1 {
			return errors.New("it was opened before its group existed, and laid out for an ordered group; delete the group and start it first")
		}
		return nil
	}
	made[subject{path, outputWish}] = spread
	if o.Kind != "" { // without a group, its records would age out
		made[subject{groupPath(path, Mover), groupWish}] = string(Ordered) + " 0"
	}
	if o.Kind == wire.ToOutput {
		return t.addOutput(w, made, group, wire.Output{Name: o.Name})
	}
	return nil
}

// OpenOutputs creates those of some outputs that a group lacks, unless it would then have too many.
func (g *Group) OpenOutputs(ctx context.Context, outputs []wire.Output) error {
	t := g.Topic
	return t.wish(ctx, func(w wishes) (map[subject]string, error) {
		if w.incarnation(g.Path) != g.incarnation {
			return nil, fault.ErrDeleted
		}
		made, had := map[subject]string{}, len(t.Outputs(g.Name))
		for _, o := range outputs {
			if err := t.addOutput(w, made, g.Name, o); err != nil {
				return nil, fault.FatalError{Err: fmt.Errorf("open output %q: %w", o.Name, err)}
			}
			if added := countOutputs(made); added > 0 && had+added > MaxOutputs {
				return nil, TooManyOutputs(o)
			}
		}
		return made, nil
	})
}

func countOutputs(made map[subject]string) (n int) {
	for s := range made {
		if s.kind == outputWish {
			n++
		}
	}
	return n
}

// TooManyOutputs is the error for the output with which a group would have more than MaxOutputs.
func TooManyOutputs(o wire.Output) error {
	return fault.CorruptError{Err: fmt.Errorf("output %q is one too many; a group may have %d, with the topics that it emits to", o.Name, MaxOutputs)}
}

// Outputs returns the outputs and outboxes of one group, or of all if group is "".
func (t *Topic) Outputs(group string) (outputs []*Topic) {
	for _, o := range t.Family()[1:] {
		owner, _ := split(o.Path)
		if topic, name := split(owner); topic == t.Path && (group == "" || name == escape(group)) {
			outputs = append(outputs, o)
		}
	}
	return outputs
}

// Family returns t and all outputs that descend from it.
func (t *Topic) Family() []*Topic {
	w, family := t.family.known(), []*Topic{t}
	for _, path := range w.paths(outputWish) {
		if strings.HasPrefix(path, t.Path+"/") {
			family = append(family, t.at(w, path))
		}
	}
	return family
}

// AsOutput returns the name under which its group writes to an output. It is zero for a topic.
func (t *Topic) AsOutput() wire.Output {
	if !t.IsOutput() {
		return wire.Output{}
	}
	_, last := split(t.Path)
	name := strings.TrimLeft(last, "@")
	return wire.Output{Name: unescape(name), Kind: wire.OutputKind(last[:len(last)-len(name)])}
}

// Names returns the parts of t's path, as their users have given them.
func (t *Topic) Names() (names []string) {
	for part := range strings.SplitSeq(t.Path, "/") {
		names = append(names, unescape(part))
	}
	return names
}

// Destination returns the name of the topic that an outbox is for, or "" if t is none.
func (t *Topic) Destination() string {
	switch o := t.AsOutput(); o.Kind {
	case "":
		return ""
	case wire.ToOutput:
		group, _ := split(t.Path)
		return group + "/" + escape(o.Name)
	default:
		return o.Name
	}
}

// OpenDestination opens that topic, if it is on the same Redis.
func (t *Topic) OpenDestination(ctx context.Context) (*Topic, error) {
	if t.AsOutput().Kind == wire.ToOutput {
		return t.Relative(t.Destination()), nil
	}
	d, err := Open(ctx, t.Client, t.Destination(), nil)
	if err == nil {
		d.Replicas = t.Replicas
	}
	return d, err
}
