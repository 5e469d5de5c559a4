package bench

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/job"
)

// A Load is the way that ticks are offered: Flood, Drain, or a steady number of them a second.
type Load string

const (
	// Flood has the members running, and the publisher going as fast as it can.
	Flood Load = "flood"
	// Drain has all ticks published before the clock and the members start.
	Drain Load = "drain"
)

// The steady loads at which latency is reported.
const (
	Low    Load = "5000"
	Middle Load = "100000"
	High   Load = "1000000"
)

// pace returns the ticks a second of a steady load, or else 0.
func (l Load) pace() int {
	n, _ := strconv.Atoi(string(l))
	return max(0, n)
}

// LiveTape is the variant in which a flood or a drain has ticks that are stamped with the present.
const LiveTape = "tape=live"

// A Step is one thing to measure.
type Step struct {
	Row  string `json:"row"`
	Load Load   `json:"load"`
	// Variant has the settings that are not the Config's, as in "shards=256,linger=20ms".
	Variant string `json:"variant,omitzero"`
	// Release is set if the last release is measured in place of this tree.
	Release bool `json:"release,omitzero"`
}

// OfRelease returns the same step for the last release.
func (s Step) OfRelease() Step {
	s.Release = true
	return s
}

func (s Step) withLoad(load Load) Step {
	s.Load = load
	return s
}

// String returns a name such as frames/100000/shards=256/release.
func (s Step) String() string {
	name := s.Row + "/" + string(s.Load)
	if s.Variant != "" {
		name += "/" + s.Variant
	}
	if s.Release {
		name += "/release"
	}
	return name
}

// job returns one run of the step.
func (s Step) job(c Config) (job.Job, error) {
	j := job.Job{
		Row:     s.Row,
		Setting: harness.Setting{Symbols: c.Symbols, Shards: c.Shards, Members: c.Members, Linger: c.Linger},
		Load:    harness.Load{Ticks: c.Ticks, Time: c.Time, Trim: c.Trim, Pace: s.Load.pace(), Backlog: s.Load == Drain},
		Seed:    c.Seed,
		Masters: 1,
	}
	if s.Load != Flood && s.Load != Drain && j.Load.Pace == 0 {
		return j, fmt.Errorf("a load is %s, %s or a number of ticks a second, not %q", Flood, Drain, s.Load)
	}
	err := vary(&j, s.Variant)
	return j, err
}

// vary applies a [Step.Variant].
func vary(j *job.Job, variant string) error {
	var settings flag.FlagSet
	settings.IntVar(&j.Symbols, "symbols", j.Symbols, "")
	settings.IntVar(&j.Shards, "shards", j.Shards, "")
	settings.IntVar(&j.Members, "members", j.Members, "")
	settings.IntVar(&j.Masters, "masters", j.Masters, "")
	settings.DurationVar(&j.Linger, "linger", j.Linger, "")
	settings.DurationVar(&j.Delay, "delay", j.Delay, "")
	settings.DurationVar(&j.RoundTrip, "round-trip", j.RoundTrip, "")
	settings.Func("tape", "", func(tape string) error {
		j.Live = tape == "live"
		if !j.Live && tape != "history" {
			return errors.New("it is history or live")
		}
		return nil
	})
	for change := range strings.FieldsFuncSeq(variant, func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(change, "=")
		if settings.Lookup(name) == nil {
			return fmt.Errorf("there is no setting %q", name)
		}
		if err := settings.Set(name, value); err != nil {
			return fmt.Errorf("set %s to %q: %w", name, value, err)
		}
	}
	if min(j.Symbols, j.Shards, j.Members, j.Masters) < 1 {
		return errors.New("the symbols, shards, members and masters must all be above 0")
	}
	return nil
}
