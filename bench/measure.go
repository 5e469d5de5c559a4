package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/present"
	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/ticker/sim"
)

const (
	// firstPilot is how many ticks a row gets while nothing is known of its speed.
	firstPilot = 100
	// imitationTicks are enough to show disorder, and few enough for miniredis.
	imitationTicks = 2000
	// backlogRate sizes the backlog of a row that publishes more slowly, whose
	// drain would otherwise be little but the start of its members.
	backlogRate = 50_000
	// mostBytesATick is above what any row needs of Redis's memory.
	mostBytesATick = 400
)

// latencyRates are offered to each row that is fast enough, in ticks a second.
var latencyRates = []int{5000, 100_000, 1_000_000}

// Config says what to measure. Start from [Defaults].
type Config struct {
	Symbols int    `json:"symbols"`
	Shards  int    `json:"shards"`
	Members int    `json:"members"`
	Seed    uint64 `json:"seed"`
	// Linger is that of ticklane's publishers and members.
	Linger time.Duration `json:"linger_ns,omitzero"`
	// Runs of each row give its median and its spread.
	Runs int `json:"runs"`
	// Time is about how long one run takes, unless that needs more than Ticks.
	Time  time.Duration `json:"time_ns"`
	Ticks int           `json:"most_ticks"`

	// Rows names those to run. The default is all, or a sweep's own choice.
	Rows []string `json:"-"`
	// Sweeps names those to run in place of the comparison.
	Sweeps []string `json:"-"`
	// Peers are further rows.
	Peers []harness.Row `json:"-"`
	// Progress, if set, is told what is about to be measured.
	Progress func(step string) `json:"-"`
}

// Defaults returns the settings of a comparison that takes about a minute.
func Defaults() Config {
	return Config{Symbols: 1000, Shards: 16, Members: 4, Seed: 1, Runs: 3, Time: 400 * time.Millisecond, Ticks: 5_000_000}
}

// Measure runs the benchmark in topics and streams of its own, and deletes
// them. It fails if any run loses or repeats a tick, or breaks a promised order.
func Measure(ctx context.Context, rdb redis.UniversalClient, c Config) (*Report, error) {
	server, err := harness.Describe(ctx, rdb)
	if err != nil {
		return nil, err
	}
	m := &meter{Config: c, rdb: rdb, imitation: server.Imitation, tapes: map[int]*harness.Tape{}}
	if err := m.prepare(server); err != nil {
		return nil, err
	}
	report := &Report{Config: m.Config, Environment: newEnvironment(server)}
	if len(c.Sweeps) == 0 {
		report.Results, err = m.compare(ctx)
		report.Ratios = ratiosOf(report.Results)
	}
	for _, s := range sweeps {
		if err == nil && slices.Contains(c.Sweeps, s.name) {
			var results []Result
			results, err = m.sweep(ctx, s)
			report.Results = append(report.Results, results...)
		}
	}
	if err != nil {
		return nil, err
	}
	return report, nil
}

type meter struct {
	Config
	rdb       redis.UniversalClient
	imitation bool
	rows      []harness.Row
	tapes     map[int]*harness.Tape // by the number of symbols
}

func (m *meter) prepare(server harness.Server) error {
	if min(m.Symbols, m.Shards, m.Members, m.Runs, m.Ticks) < 1 || m.Time <= 0 {
		return errors.New("the symbols, shards, members, runs, ticks and time must all be above 0")
	}
	m.rows = slices.Concat(m.Peers, ownRows)
	for _, name := range m.Rows {
		if !slices.ContainsFunc(m.rows, func(r harness.Row) bool { return r.Name == name }) {
			return fmt.Errorf("there is no row %q", name)
		}
	}
	if server.Imitation {
		if len(m.Sweeps) > 0 {
			return errors.New("a sweep compares speeds, which miniredis cannot show: it needs a real server")
		}
		m.Runs, m.Ticks = 1, min(m.Ticks, imitationTicks)
	}
	// A full server would refuse other clients' writes, or evict their keys.
	if fit := int(server.Room / 2 / mostBytesATick); server.Room >= 0 && fit < m.Ticks {
		if m.Ticks = fit; fit < imitationTicks {
			return fmt.Errorf("the server has only %d bytes left below its maxmemory", server.Room)
		}
	}
	return nil
}

// A contest is one row under one setting, and its samples so far.
type contest struct {
	rig harness.Rig
	row harness.Row
	// sweep and point are "" in the comparison.
	sweep, point   string
	ticks          int
	flows, backlog []harness.Sample
}

func (c *contest) String() string {
	if c.sweep == "" {
		return c.row.Name
	}
	return fmt.Sprintf("%s with %s %s", c.row.Name, c.sweep, c.point)
}

// contests returns one for each of the rows that were asked for, or else of the
// usual ones, or else of all.
func (m *meter) contests(rdb redis.UniversalClient, usual []string, change func(*harness.Setting)) (contests []*contest, err error) {
	rig := harness.Rig{Redis: rdb, Setting: harness.Setting{Symbols: m.Symbols, Shards: m.Shards, Members: m.Members, Linger: m.Linger}}
	if change != nil {
		change(&rig.Setting)
	}
	if rig.Tape = m.tapes[rig.Symbols]; rig.Tape == nil {
		if rig.Tape, err = harness.NewTape(sim.Config{Symbols: rig.Symbols, Seed: m.Seed}); err != nil {
			return nil, err
		}
		m.tapes[rig.Symbols] = rig.Tape
	}
	if len(m.Rows) > 0 {
		usual = m.Rows
	}
	for _, row := range m.rows {
		if usual == nil || slices.Contains(usual, row.Name) {
			contests = append(contests, &contest{rig: rig, row: row})
		}
	}
	return contests, nil
}

// compare measures everything about each row, under one setting.
func (m *meter) compare(ctx context.Context) ([]Result, error) {
	contests, err := m.contests(m.rdb, nil, nil)
	if err == nil {
		err = m.race(ctx, contests, !m.imitation)
	}
	if err != nil {
		return nil, err
	}
	results := m.results(contests)
	for i, c := range contests {
		if results[i].Latencies, err = m.latencies(ctx, c, results[i].Rate.Median); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (m *meter) sweep(ctx context.Context, s sweep) (_ []Result, err error) {
	var all []*contest
	for _, p := range s.points {
		rdb := m.rdb
		if p.server != nil {
			if localredis.Program() == "" {
				return nil, fmt.Errorf("the sweep %s starts servers of its own, and needs redis-server or valkey-server on PATH", s.name)
			}
			server, startErr := localredis.Start(ctx, p.server...)
			if startErr != nil {
				return nil, startErr
			}
			rdb = redis.NewClient(&redis.Options{Addr: server.Addr})
			defer func() { err = cmp.Or(err, errors.Join(rdb.Close(), server.Close())) }()
		}
		contests, err := m.contests(rdb, s.rows, p.change)
		if err != nil {
			return nil, err
		}
		for _, c := range contests {
			c.sweep, c.point = s.name, p.label
		}
		all = append(all, contests...)
	}
	if err := m.race(ctx, all, false); err != nil {
		return nil, err
	}
	return m.results(all), nil
}

// race has the contests take turns, so that a spell of noise hits them alike.
func (m *meter) race(ctx context.Context, contests []*contest, backlogToo bool) error {
	for run := range m.Runs {
		for _, c := range contests {
			m.announce("%v, run %d of %d", c, run+1, m.Runs)
			s, err := m.flow(ctx, c)
			if c.flows = append(c.flows, s); err == nil && backlogToo {
				s, err = c.rig.Run(ctx, c.row, harness.Load{Ticks: max(c.ticks, m.ticksAt(backlogRate)), Backlog: true})
				c.backlog = append(c.backlog, s)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// flow runs a row with publishing. The first time, it gives the row ever more
// ticks until they take about m.Time. Those pilot runs are also the warm-up.
func (m *meter) flow(ctx context.Context, c *contest) (harness.Sample, error) {
	if m.imitation {
		c.ticks = m.Ticks
	}
	if c.ticks > 0 {
		return c.rig.Run(ctx, c.row, harness.Load{Ticks: c.ticks})
	}
	c.ticks = min(firstPilot, m.Ticks)
	for before := time.Duration(0); ; {
		s, err := c.rig.Run(ctx, c.row, harness.Load{Ticks: c.ticks})
		// Until more ticks take longer, the time is only that of getting started.
		grew := before > 0 && s.Elapsed > before+before/4
		if err != nil || c.ticks == m.Ticks || grew && s.Elapsed > m.Time-m.Time/4 {
			return s, err
		}
		growth := min(max(m.Time.Seconds()/s.Elapsed.Seconds(), 1.5), 200)
		c.ticks, before = min(int(growth*float64(c.ticks)), m.Ticks), s.Elapsed
	}
}

// ticksAt returns the ticks of one run at this rate.
func (m *meter) ticksAt(rate int) int {
	return int(min(m.Time.Seconds()*float64(rate)+1, float64(m.Ticks)))
}

func (m *meter) latencies(ctx context.Context, c *contest, fastest float64) (latencies []Latency, _ error) {
	for _, rate := range latencyRates {
		if float64(rate) > fastest {
			break
		}
		m.announce("%v, latency at %s ticks a second", c, present.Count(rate))
		s, err := c.rig.Run(ctx, c.row, harness.Load{Ticks: m.ticksAt(2 * rate), Pace: rate})
		if err != nil {
			return nil, err
		}
		latencies = append(latencies, newLatency(rate, s))
	}
	return latencies, nil
}

func (m *meter) results(contests []*contest) []Result {
	results := make([]Result, len(contests))
	for i, c := range contests {
		if results[i] = c.orderResult(); !m.imitation {
			results[i].Speed = c.speed()
		}
	}
	return results
}

func (m *meter) announce(format string, args ...any) {
	if m.Progress != nil {
		m.Progress(fmt.Sprintf(format, args...))
	}
}
