package task

import (
	"context"
	"errors"
	"slices"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A DeadCursor is a place among the letters of some tasks, for Latest. The zero one is before all.
type DeadCursor struct {
	// Among the held ones, it is after Ref in the task with this number.
	Task int      `json:"t,omitempty"`
	Ref  wire.Ref `json:"r,omitzero"`
	// Among the skipped ones, UpTo has the latest entry that is still to come of each task.
	UpTo []wire.ID `json:"u,omitempty"`
}

// Latest visits the letters that hold their keys, and then the others, the latest first. It moves the cursor past each for which visit returns nil.
func Latest(ctx context.Context, tasks []Task, at *DeadCursor, visit func(DeadLetter) error) error {
	for ; at.UpTo == nil && uint(at.Task) < uint(len(tasks)); *at = (DeadCursor{Task: at.Task + 1}) {
		for letter, err := range tasks[at.Task].held(ctx, "("+refPrefix(at.Ref)+"\xff", "+") {
			if err == nil {
				err = visit(letter)
			}
			if err != nil {
				return err
			}
			at.Ref = letter.Ref()
		}
	}
	if len(at.UpTo) != len(tasks) {
		*at = DeadCursor{UpTo: slices.Repeat([]wire.ID{wire.MaxID}, len(tasks))}
	}
	streams := make([]*backwardLetters, len(tasks))
	for i, k := range tasks {
		streams[i] = &backwardLetters{Task: k, upTo: &at.UpTo[i], count: 4}
		if err := streams[i].read(ctx); err != nil {
			return err
		}
	}
	for {
		if streams = slices.DeleteFunc(streams, func(s *backwardLetters) bool { return len(s.page) == 0 }); len(streams) == 0 {
			return nil
		}
		s := slices.MaxFunc(streams, func(a, b *backwardLetters) int { return a.page[0].Failed.Compare(b.page[0].Failed) })
		if err := visit(s.page[0]); err != nil {
			return err
		}
		*s.upTo, s.page = s.page[0].entry.Previous(), s.page[1:]
		if err := s.read(ctx); err != nil {
			return err
		}
	}
}

var errFound = errors.New("all letters have been found")

// FindDead returns the letters with some IDs, oldest first. It looks from the latest back, where most that are asked for are.
func FindDead(ctx context.Context, tasks []Task, ids []wire.ID) (found []DeadLetter, err error) {
	wanted, missing := map[wire.ID]bool{}, map[wire.ID]bool{}
	for _, id := range ids {
		wanted[id], missing[id] = true, true
	}
	err = Latest(ctx, tasks, new(DeadCursor), func(d DeadLetter) error {
		if wanted[d.ID] {
			found = append(found, d)
			delete(missing, d.ID)
		} else if len(missing) == 0 { // only now, since in an upgraded topic the rows of an entry share its ID
			return errFound
		}
		return nil
	})
	if errors.Is(err, errFound) {
		err = nil
	}
	slices.Reverse(found)
	return found, err
}

// backwardLetters reads a task's skipped letters, in pages that grow.
type backwardLetters struct {
	Task
	upTo  *wire.ID
	page  []DeadLetter
	count int
}

// read fills the page if that is empty.
func (s *backwardLetters) read(ctx context.Context) error {
	if len(s.page) > 0 {
		return nil
	}
	reply, err := s.Topic.Do(ctx, resp.Command("XREVRANGE", s.Key(topology.Dead), s.upTo.String(), "-", "COUNT", s.count))
	for entry := range reply.Items() {
		letter, err := s.skipped(log.ItemOf(entry), nil)
		if err != nil {
			return err
		}
		s.page = append(s.page, letter)
	}
	s.count = min(2*s.count, messagePage)
	return err
}
