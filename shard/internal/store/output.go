package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// MaxOutputs is how many outputs and outboxes one member may write to.
const MaxOutputs = 64

// Output opens a group's output, and creates it if need be. Its shards lie in
// the slots where the group commits: those of t's shards, or t's home. A group
// that does not exist is taken to be ordered.
func (t *Topic) Output(ctx context.Context, group string, name wire.Output) (*Topic, error) {
	t, err := t.Reload(ctx)
	if err != nil {
		return nil, err
	}
	input, competing := t.at(t.oldest), false
	if g, err := t.Group(ctx, group); err == nil {
		input, competing = g.Topic, g.Competing
	} else if !errors.Is(err, ErrNotFound) {
		return nil, err
	}
	tags := input.tags
	if competing {
		tags = []string{t.homeTag}
	}
	if err := t.note(ctx, t.home.key(partOutputs), "SADD", outputPath(group, name)); err != nil {
		return nil, err
	}
	o := t.output(outputPath(group, name))
	o.Retention = o.limit(t.Retention)
	if err := o.load(ctx, input.generation, func() []string { return tags }); err != nil {
		return nil, err
	}
	if competing && !slices.Equal(o.tags, tags) {
		return nil, errors.New("it was opened before its group existed, and laid out for an ordered group; delete the group and start it first")
	}
	return o, nil
}

// ExistingOutput is Output, but for ErrNotFound in place of creating it.
func (t *Topic) ExistingOutput(ctx context.Context, group, name string) (*Topic, error) {
	o := t.output(outputPath(group, wire.Output{Name: name}))
	return o, o.load(ctx, 0, nil)
}

func outputPath(group string, o wire.Output) string {
	return escape(group) + "/" + o.Sign() + escape(o.Name)
}

func (t *Topic) output(subpath string) *Topic { return t.outputAt(t.path + "/" + subpath) }

func (t *Topic) outputAt(path string) *Topic {
	return &Topic{client: t.client, Replicas: t.Replicas, Name: path, IsOutput: true, path: path, homeTag: t.homeTag}
}

// Outputs opens the outputs of one group, or of all if group is "".
func (t *Topic) Outputs(ctx context.Context, group string) ([]*Topic, error) {
	prefix := ""
	if group != "" {
		prefix = outputPath(group, wire.Output{})
	}
	return t.outputs(ctx, prefix, func(*Topic) bool { return true })
}

func (t *Topic) outputs(ctx context.Context, prefix string, wanted func(*Topic) bool) ([]*Topic, error) {
	subpaths, err := t.do(ctx, "SMEMBERS", t.home.key(partOutputs))
	if err != nil {
		return nil, err
	}
	var outputs []*Topic
	for _, subpath := range slices.Sorted(slices.Values(subpaths.texts())) {
		o := t.output(subpath)
		if !strings.HasPrefix(subpath, prefix) || !wanted(o) {
			continue
		}
		if err := o.load(ctx, 0, nil); err == nil {
			outputs = append(outputs, o)
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	return outputs, nil
}

// openOutputs are the outputs that a group has written to, in its generation.
type openOutputs struct {
	mu     sync.Mutex
	byName map[wire.Output]*Topic
}

func (o *openOutputs) get(name wire.Output) *Topic {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.byName[name]
}

func (o *openOutputs) add(name wire.Output, t *Topic) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.byName[name] = t
}

func (o *openOutputs) len() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.byName)
}

// Ready reports whether some effects can be committed without Prepare.
func (g *Group) Ready(e *wire.Effects) bool {
	for name := range e.Outputs {
		if g.outputs.get(name) == nil {
			return false
		}
	}
	return len(e.Timers) == 0 || !g.Competing
}

// ErrNoTimers ends a competing member whose handler has set one.
var ErrNoTimers = errors.New("a competing group cannot have timers, since no member owns a key; use an ordered group")

// Prepare opens the outputs that some effects write to, and refuses what the group cannot store.
func (g *Group) Prepare(ctx context.Context, e *wire.Effects) error {
	if len(e.Timers) > 0 && g.Competing {
		return ErrNoTimers
	}
	for _, name := range slices.SortedFunc(maps.Keys(e.Outputs), wire.Output.Compare) {
		if g.outputs.get(name) != nil {
			continue
		}
		if err := CheckOutputs(g.outputs.len()+1, name); err != nil {
			return err
		}
		o, err := g.openOutput(ctx, name)
		if err != nil && name.Outbox && !name.Own {
			return fmt.Errorf("emit to topic %q: %w", name.Name, err)
		} else if err != nil {
			return fmt.Errorf("open output %q: %w", name.Name, err)
		}
		g.outputs.add(name, o)
	}
	return nil
}

// CheckOutputs refuses the output with which a group would have too many.
func CheckOutputs(count int, last wire.Output) error {
	if count > MaxOutputs {
		return CorruptError{fmt.Errorf("output %q is one too many; a group may have %d, with the topics that it emits to", last.Name, MaxOutputs)}
	}
	return nil
}

func (g *Group) openOutput(ctx context.Context, name wire.Output) (o *Topic, err error) {
	if name.Own {
		_, err = g.Topic.Output(ctx, g.Name, wire.Output{Name: name.Name})
	}
	if err == nil {
		o, err = g.Topic.Output(ctx, g.Name, name)
	}
	if err == nil && name.Outbox { // without a group, its records would age out
		_, err = o.Register(ctx, Mover, false, Start{})
	}
	if err != nil || g.Competing {
		return o, err
	}
	return g.bringAlong(ctx, o)
}
