package inspect

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Choice is some IDs, or all, that an action is for.
type Choice struct {
	all bool
	// wanted is true for those that have yet to be offered.
	wanted map[wire.ID]bool
	done   int
}

// Choose returns the choice of these IDs, or of all if there are none.
func Choose(ids []wire.ID) *Choice {
	c := &Choice{all: len(ids) == 0, wanted: map[wire.ID]bool{}}
	for _, id := range ids {
		c.wanted[id] = true
	}
	return c
}

// Offer calls act if id is among the chosen.
func (c *Choice) Offer(id wire.ID, act func() error) error {
	if _, named := c.wanted[id]; !c.all && !named {
		return nil
	}
	err := act()
	if !c.all {
		c.wanted[id] = false
	}
	if err == nil {
		c.done++
	}
	return err
}

// missing is a [fault.ErrNotFound] in its own words.
type missing string

func (m missing) Error() string { return string(m) }
func (missing) Unwrap() error   { return fault.ErrNotFound }

// Result returns how many were acted on, and adds an error for the IDs that were never offered.
func (c *Choice) Result(err error, what string) (int, error) {
	if err != nil {
		return c.done, err
	}
	for _, id := range slices.SortedFunc(maps.Keys(c.wanted), wire.ID.Compare) {
		if c.wanted[id] {
			err = errors.Join(err, missing(fmt.Sprintf("there is no %s %v", what, id)))
		}
	}
	return c.done, err
}
