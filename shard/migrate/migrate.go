// Package migrate converts a topic that an earlier release has stored. It is the only reader of older formats, and
// spells their keys itself. It serves ticklane upgrade, and is not for users.
//
// An upgrade runs while the members and publishers are stopped, and keeps them out until it is done. It can be killed and repeated
// at any point, and what it stores does not depend on when it runs. There is one step from each format to the next.
package migrate

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// Newest is the format that an upgrade leads to.
const Newest = 3

// An App converts what some kind of handler has stored. Its methods change nothing themselves.
type App interface {
	// Topic returns those of a topic's settings that are to be replaced.
	Topic(settings map[string]string) (changed map[string]string, err error)
	// Group does so for a group, and tells how to convert its states, if they are the App's.
	Group(settings map[string]string, ordered bool) (changed map[string]string, states *States, err error)
	// Stream returns the topic to which a group of an output copies its records, if the group's name tells.
	Stream(group string) (topic string, copies bool)
}

// States says how a group's states are converted.
type States struct {
	// IsOld tells those that need it.
	IsOld func(state []byte) bool
	// The rows with RowsFrom <= name < RowsTo are given to Convert with their state, and are then deleted.
	RowsFrom, RowsTo string
	Convert          func(state []byte, rows []Row) (Key, error)
}

// A Row is a named value of a key.
type Row struct {
	Name  string
	Value []byte
}

// A Key is a state with the rows and timers that it gains.
type Key struct {
	State  []byte
	Rows   []Row
	Timers map[string]time.Time
}

// A Report says what an upgrade has done.
type Report struct {
	// Changed is false if the topic needed nothing.
	Changed bool
	// States counts those that were converted. Unreadable ones are left as they were, and Example is why one of them is.
	States, Unreadable int
	Example            error
	// Streams are the other topics that were converted because its groups copy to them. StreamsLeft need an upgrade of their own.
	Streams, StreamsLeft []string
}

type upgrade struct {
	rdb  redis.UniversalClient
	name string
	app  App
	Report
}

// Upgrade brings a topic and its outputs to the newest format. It refuses while a member is live.
func Upgrade(ctx context.Context, rdb redis.UniversalClient, topic string, app App) (Report, error) {
	u := &upgrade{rdb: rdb, name: topic, app: app}
	if err := u.takeSteps(ctx); err != nil {
		return u.Report, fmt.Errorf("upgrade topic %q: %w", topic, err)
	}
	return u.Report, nil
}

// takeSteps takes a topic from each format to the next. A step that finds nothing to do changes nothing.
func (u *upgrade) takeSteps(ctx context.Context) error {
	for _, step := range []func(context.Context, *upgrade) error{toFormat2, toFormat3} {
		if err := step(ctx, u); err != nil {
			return err
		}
	}
	return topology.List(ctx, transport.Wrap(u.rdb), u.name)
}
