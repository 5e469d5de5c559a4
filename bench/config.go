package bench

import (
	"errors"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
)

const (
	// imitationTicks are enough to show disorder, and few enough for miniredis.
	imitationTicks = 2000
	// mostBytesATick is above what any row needs of Redis's memory.
	mostBytesATick = 400
)

// Config has the settings of every step, unless its variant changes them. Start from [Defaults].
type Config struct {
	Symbols int    `json:"symbols"`
	Shards  int    `json:"shards"`
	Members int    `json:"members"`
	Seed    uint64 `json:"seed"`
	// Linger is that of ticklane's publishers and members.
	Linger time.Duration `json:"linger_ns,omitzero"`
	// Runs of each step give its median and its spread.
	Runs int `json:"runs"`
	// Time is the least that a flood or a drain takes, unless that needs more than Ticks.
	Time  time.Duration `json:"time_ns"`
	Ticks int           `json:"most_ticks"`
	// Trim has every row drop what it has committed, once a second.
	Trim bool `json:"trim,omitzero"`
}

// Defaults returns the settings of a quick comparison.
func Defaults() Config {
	return Config{Symbols: 1000, Shards: 16, Members: 4, Seed: 1, Runs: 3, Time: 400 * time.Millisecond, Ticks: 5_000_000}
}

// fitTo checks the settings, and shrinks the runs to what a server can take.
func (c Config) fitTo(server harness.Server) (Config, error) {
	if min(c.Symbols, c.Shards, c.Members, c.Runs, c.Ticks) < 1 || c.Time <= 0 {
		return c, errors.New("the symbols, shards, members, runs, ticks and time must all be above 0")
	}
	if server.Imitation {
		c.Runs, c.Time, c.Ticks = 1, 0, min(c.Ticks, imitationTicks)
	}
	// A full server would refuse other clients' writes, or evict their keys.
	fit := int(server.Room / 2 / mostBytesATick)
	if server.Room >= 0 && fit < c.Ticks {
		if fit < imitationTicks {
			return c, fmt.Errorf("the server has only %d bytes left below its maxmemory", server.Room)
		}
		c.Ticks = fit
	}
	return c, nil
}
