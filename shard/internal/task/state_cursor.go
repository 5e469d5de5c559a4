package task

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// One step looks at about so many states, or in a search at so many keys.
const scannedStates, searchedKeys = 100, 2000

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// A StateCursor is a place among the states of a group's tasks.
type StateCursor struct {
	// From is the cursor of HSCAN in the task with this number.
	Task int    `json:"t,omitempty"`
	From uint64 `json:"f,omitempty"`
	// Of the reply that ended at To, the keys before Next have been visited.
	To   uint64 `json:"e,omitempty"`
	Next []byte `json:"k,omitempty"`
}

// Scan visits the states of one HSCAN whose keys have the text, and reports whether there may be more.
// It moves the cursor past each for which visit returns nil.
func (at *StateCursor) Scan(ctx context.Context, g *topology.Group, text string, visit func(key, stored string) error) (more bool, err error) {
	tasks := All(g)
	if uint(at.Task) >= uint(len(tasks)) {
		return false, nil
	}
	call := resp.Command("HSCAN", tasks[at.Task].Key(topology.State), at.From, "COUNT", scannedStates)
	if text != "" {
		call = resp.Command("HSCAN", tasks[at.Task].Key(topology.State), at.From, "COUNT", searchedKeys, "MATCH", "*"+globEscaper.Replace(text)+"*")
	}
	reply, err := g.Topic.Do(ctx, call)
	if err != nil {
		return true, err
	}
	to, _ := strconv.ParseUint(reply.At(0).Text(), 10, 64) // it is Redis's own
	if to != at.To {                                       // the hash has changed, so that this reply is of other keys
		at.To, at.Next = to, nil
	}
	states := reply.At(1).Fields()
	for _, key := range slices.Sorted(maps.Keys(states)) {
		if key < string(at.Next) {
			continue
		}
		if err := visit(key, states[key]); err != nil {
			return true, err
		}
		at.Next = []byte(key + "\x00")
	}
	if *at = (StateCursor{Task: at.Task, From: to}); to == 0 {
		at.Task++
	}
	return at.Task < len(tasks), nil
}
