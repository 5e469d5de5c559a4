package log

import (
	"context"
	"strings"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var noteScript = script.New(scripts, "note")

// A note is kept like a mark that never expires.
const noteField, noteStart = "note:", "0 "

// ReadNotes returns those with some names, and "" for one that is not there.
func ReadNotes(ctx context.Context, t *topology.Topic, names []string) ([]string, error) {
	c := resp.Command("HMGET", marksKey(t.Home()))
	for _, name := range names {
		c.Args.Add(noteField + name)
	}
	reply, err := t.Do(ctx, c)
	if err != nil {
		return nil, err
	}
	notes := make([]string, len(names))
	for i := range notes {
		notes[i] = strings.TrimPrefix(reply.At(i).Text(), noteStart)
	}
	return notes, nil
}

// WriteNotes writes all of up to 2,000, or none.
func WriteNotes(ctx context.Context, t *topology.Topic, notes map[string]string) error {
	c := noteScript.Call([]string{marksKey(t.Home())})
	for name, note := range notes {
		c.Args.Add(noteField+name, noteStart+note)
	}
	return t.Run(ctx, c)
}

// HasMarks reports whether anything was published from a source.
func HasMarks(ctx context.Context, t *topology.Topic, source string) (bool, error) {
	if err := t.Look(ctx, t.Home()); err != nil {
		return false, err
	}
	marks, old, err := ReadMarks(ctx, t, t.Producer(source))
	return append(old.All(), marks...).Highest() != wire.ID{}, err
}
