package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/job"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

// The loads and the variants of a step.
const (
	flood, drain                 = "rate", "drain"
	low, middle, high            = "5000", "100000", "1000000"
	lingering, manyShards, three = "linger-20ms", "256-shards", "cluster"
)

// windows is the most seconds of which a latency is the median.
const windows = 5

// A step is one thing to measure.
type step struct {
	row string
	// load is flood, drain or a number of ticks a second.
	load    string
	variant string
	release bool
}

func at(row, load string) step { return step{row: row, load: load} }

func (s step) with(variant string) step {
	s.variant = variant
	return s
}

func (s step) released() step {
	s.release = true
	return s
}

func both(s step) []step { return []step{s, s.released()} }

// String returns a name such as frames/100000/256-shards/release.
func (s step) String() string {
	name := strings.TrimSuffix(s.row+"/"+s.load+"/"+s.variant, "/")
	if s.release {
		name += "/release"
	}
	return name
}

// pace returns the ticks a second, or 0 if there is no limit.
func (s step) pace() int {
	n, _ := strconv.Atoi(s.load)
	return n
}

func (s step) job(least time.Duration) (job.Job, error) {
	j := job.Job{Row: s.row, Setting: harness.Setting{Symbols: 1000, Shards: 16, Members: 4}, Time: least, Rate: s.pace(), Backlog: s.load == drain}
	if j.Rate > 0 {
		j.Time = min(least, windows*time.Second) + time.Second/2 // the start does not count
	} else if s.load != flood && s.load != drain {
		return j, fmt.Errorf("a load is %s, %s or a number of ticks a second, not %q", flood, drain, s.load)
	}
	switch s.variant {
	case lingering:
		j.Linger = 20 * time.Millisecond
	case manyShards:
		j.Shards = 256
	case three, "":
	default:
		return j, fmt.Errorf("there is no variant %q", s.variant)
	}
	return j, nil
}

func isOwn(row string) bool {
	return slices.ContainsFunc(rows.All, func(r harness.Row) bool { return r.Name == row })
}

// A group's steps are compared with each other, so they run one right after another.
type group struct {
	steps  []step
	repeat bool
}

// withRivals returns frames in both builds, the packed rivals and further rows, under one load.
func withRivals(load string, further ...string) []step {
	steps := both(at(rows.Frames, load))
	for _, row := range append([]string{rows.PackedRedis, rows.PackedJetStream}, further...) {
		steps = append(steps, at(row, load))
	}
	return steps
}

// plan has all that docs/performance.md shows.
var plan = []group{
	{steps: withRivals(flood), repeat: true},
	{steps: []step{at(rows.Tuned, flood), at(rows.JetStream, flood), at(rows.Frames, flood).with(three), at(rows.RouterBulk, flood)}},
	{steps: append(both(at(rows.Router, flood)), at(rows.TunedText, flood), at(rows.Competing, flood))},
	{steps: both(at(rows.Frames, drain))},
	{steps: []step{at(rows.Competing, drain), at(rows.TunedText, drain)}},
	{steps: withRivals(low, rows.Tuned)},
	{steps: withRivals(middle, rows.Tuned)},
	{steps: both(at(rows.Router, middle))},
	{steps: withRivals(high)},
	{steps: []step{at(rows.Frames, low).with(lingering), at(rows.Frames, middle).with(lingering)}},
	{steps: both(at(rows.Frames, middle).with(manyShards))},
}

func planned() (steps []step) {
	for _, g := range plan {
		steps = append(steps, g.steps...)
	}
	return steps
}

// matching returns those steps of the plan whose names match.
func matching(name *regexp.Regexp) (groups []group) {
	for _, g := range plan {
		if g.steps = slices.DeleteFunc(slices.Clone(g.steps), func(s step) bool { return !name.MatchString(s.String()) }); len(g.steps) > 0 {
			groups = append(groups, g)
		}
	}
	return groups
}
