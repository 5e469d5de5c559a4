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

// MaxOutputs is how many outputs one member may write to.
const MaxOutputs = 64

// Output opens a group's output, and creates it if need be. Its shards lie in
// the slots where the group commits: those of t's shards, or t's home. A group
// that does not exist is taken to be ordered.
func (t *Topic) Output(ctx context.Context, group, name string) (*Topic, error) {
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
	o.Retention = t.Retention
	if err := o.load(ctx, input.generation, t.Format(), func() []string { return tags }); err != nil {
		return nil, err
	}
	if competing && !slices.Equal(o.tags, tags) {
		return nil, errors.New("it was opened before its group existed, and laid out for an ordered group; delete the group and start it first")
	}
	return o, nil
}

// ExistingOutput is Output, but for ErrNotFound in place of creating it.
func (t *Topic) ExistingOutput(ctx context.Context, group, name string) (*Topic, error) {
	o := t.output(outputPath(group, name))
	return o, o.load(ctx, 0, 0, nil)
}

func outputPath(group, name string) string { return escape(group) + "/" + escape(name) }

func (t *Topic) output(subpath string) *Topic {
	path := t.path + "/" + subpath
	return &Topic{client: t.client, Replicas: t.Replicas, Name: path, IsOutput: true, path: path, homeTag: t.homeTag}
}

// Outputs opens the outputs of one group, or of all if group is "".
func (t *Topic) Outputs(ctx context.Context, group string) ([]*Topic, error) {
	subpaths, err := t.do(ctx, "SMEMBERS", t.home.key(partOutputs))
	if err != nil {
		return nil, err
	}
	var outputs []*Topic
	for _, subpath := range slices.Sorted(slices.Values(subpaths.texts())) {
		if group != "" && !strings.HasPrefix(subpath, outputPath(group, "")) {
			continue
		}
		o := t.output(subpath)
		if err := o.load(ctx, 0, 0, nil); err == nil {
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
	byName map[string]*Topic
}

func (o *openOutputs) get(name string) *Topic {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.byName[name]
}

func (o *openOutputs) add(name string, t *Topic) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.byName[name] = t
}

func (o *openOutputs) len() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.byName)
}

// HasOutputs reports whether all outputs that some effects write to are open.
func (g *Group) HasOutputs(e *wire.Effects) bool {
	for name := range e.Outputs {
		if g.outputs.get(name) == nil {
			return false
		}
	}
	return true
}

// OpenOutputs opens the outputs that some effects write to.
func (g *Group) OpenOutputs(ctx context.Context, e *wire.Effects) error {
	for _, name := range slices.Sorted(maps.Keys(e.Outputs)) {
		if g.outputs.get(name) != nil {
			continue
		}
		if g.outputs.len() >= MaxOutputs {
			return CorruptError{fmt.Errorf("output %q is one too many; a group may have %d", name, MaxOutputs)}
		}
		o, err := g.Topic.Output(ctx, g.Name, name)
		if err == nil && !g.Competing {
			o, err = g.bringAlong(ctx, o)
		}
		if err != nil {
			return fmt.Errorf("open output %q: %w", name, err)
		}
		g.outputs.add(name, o)
	}
	return nil
}
