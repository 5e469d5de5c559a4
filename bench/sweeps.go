package bench

import (
	"fmt"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

// A sweep runs a few rows under several settings.
type sweep struct {
	name, about string
	rows        []string
	points      []point
}

// A point is one of a sweep's settings.
type point struct {
	label  string
	change func(*harness.Setting)
	// server has the arguments of a private server, if the point needs one.
	server []string
}

func varying[T any](change func(*harness.Setting, T), values ...T) []point {
	points := make([]point, len(values))
	for i, v := range values {
		points[i] = point{label: fmt.Sprint(v), change: func(s *harness.Setting) { change(s, v) }}
	}
	return points
}

var sweeps = []sweep{
	{
		name: "members", about: "by the number of members",
		rows:   []string{rows.Tuned, rows.Competing, rows.CompetingState, rows.Frames},
		points: varying(func(s *harness.Setting, n int) { s.Members = n }, 1, 2, 4, 8),
	},
	{
		name: "shards", about: "by the number of shards",
		rows:   []string{rows.Router, rows.Frames},
		points: varying(func(s *harness.Setting, n int) { s.Shards = n }, 1, 4, 16, 64, 256),
	},
	{
		name: "symbols", about: "by the number of symbols",
		rows:   []string{rows.CompetingState, rows.Frames},
		points: varying(func(s *harness.Setting, n int) { s.Symbols = n }, 10, 1000, 100_000, 1_000_000),
	},
	{
		name: "handler", about: "by the handler's wait for each tick, with a member for each of 16 shards",
		rows: []string{rows.Tuned, rows.Competing, rows.CompetingState, rows.Frames},
		points: varying(func(s *harness.Setting, d time.Duration) { s.Shards, s.Members, s.Delay = 16, 16, d },
			0, time.Millisecond, 5*time.Millisecond),
	},
	{
		name: "hot-key", about: "by the number of members, with one symbol and a handler that waits 1 ms",
		rows:   []string{rows.Competing, rows.CompetingState, rows.Frames},
		points: varying(func(s *harness.Setting, n int) { s.Symbols, s.Delay, s.Members = 1, time.Millisecond, n }, 1, 8),
	},
	{
		name: "aof", about: "by persistence, each on a private server",
		rows: []string{rows.Tuned, rows.Frames},
		points: []point{
			{label: "off", server: []string{"--appendonly", "no"}},
			{label: "everysec", server: []string{"--appendonly", "yes", "--appendfsync", "everysec"}},
		},
	},
	{
		name: "round-trip", about: "by the time added to each round trip",
		rows:   []string{rows.Textbook, rows.Tuned, rows.Competing, rows.Frames},
		points: varying(func(s *harness.Setting, d time.Duration) { s.RoundTrip = d }, 0, time.Millisecond),
	},
}

// SweepNames returns the names of the sweeps.
func SweepNames() []string { return namesOf(sweeps, func(s sweep) string { return s.name }) }
