package control

import (
	"context"
	"fmt"
	"time"
)

// A Reader is a group that consumes an output of another group.
type Reader struct {
	// Output is the output's name as a topic: TOPIC/GROUP/NAME.
	Output, Group string
	// Path has those names, unescaped. Moves is set if the output is an outbox, and the reader its mover.
	Path  []string
	Moves bool
	// Members are live, and Lag counts the records that it has yet to finish.
	Members int
	Lag     int64
	Age     time.Duration
}

// Readers returns the groups that [Admin.DeleteGroup] would delete along with a
// group: those on its outputs, on their own outputs, and so on. For the group ""
// it returns those of every group. With an error, it returns those found so far.
func (a *Admin) Readers(ctx context.Context, group string) ([]Reader, error) {
	readers, err := a.readers(ctx, group)
	if err != nil {
		return readers, fmt.Errorf("list the groups on the outputs of topic %q: %w", a.topic.Name, err)
	}
	return readers, nil
}

func (a *Admin) readers(ctx context.Context, group string) (readers []Reader, err error) {
	if err := a.topic.Look(ctx); err != nil {
		return nil, err
	}
	for _, o := range a.topic.Outputs(group) {
		output := newAdmin(a.inspected.Beside(o))
		names, err := output.Groups(ctx)
		if err != nil {
			return readers, err
		}
		for _, name := range names {
			s, err := output.Status(ctx, name)
			if err != nil {
				return readers, err
			}
			if s.Lag > 0 || o.Destination() == "" {
				readers = append(readers, Reader{o.Name, name, o.Names(), o.Destination() != "", len(s.Members), s.Lag, s.Age})
			}
		}
		further, err := output.readers(ctx, "")
		readers = append(readers, further...)
		if err != nil {
			return readers, err
		}
	}
	return readers, nil
}
