package bench

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/job"
)

// A Request says what [Measure] is to compare.
type Request struct {
	Config
	// Rows names those to run. The default is all, or a sweep's own choice.
	Rows []string
	// Sweeps names those to run in place of the comparison.
	Sweeps []string
	// Peers are further rows.
	Peers []harness.Row
	// Progress is that of a [Driver].
	Progress func(line string)
}

// Measure runs the benchmark in this process, in topics and streams of its own, and
// deletes them. It fails if any run loses or repeats a tick, or breaks a promised order.
func Measure(ctx context.Context, rdb redis.UniversalClient, q Request) (*Report, error) {
	server, err := harness.Describe(ctx, rdb)
	if err != nil {
		return nil, err
	}
	if server.Imitation && len(q.Sweeps) > 0 {
		return nil, errors.New("a sweep compares speeds, which miniredis cannot show: it needs a real server")
	}
	config, err := q.fitTo(server)
	if err != nil {
		return nil, err
	}
	available := slices.Concat(q.Peers, builtInRows)
	for _, name := range q.Rows {
		if _, err := job.FindRow(available, name); err != nil {
			return nil, err
		}
	}
	chosen := namesOf(available)
	if len(q.Rows) > 0 {
		chosen = slices.DeleteFunc(chosen, func(name string) bool { return !slices.Contains(q.Rows, name) })
	}

	report := &Report{Config: config, Environment: harness.NewEnvironment(server), rows: available}
	driver := Driver{Report: report, Runner: inProcess(rdb, available, server.Imitation), Progress: q.Progress}
	switch {
	case len(q.Sweeps) > 0:
		err = driver.Run(ctx, sweepPlan(q.Sweeps, q.Rows))
	case server.Imitation:
		err = driver.Run(ctx, ratePlan(chosen, Flood))
	default:
		err = driver.Run(ctx, ratePlan(chosen, Flood, Drain))
		if err == nil {
			err = driver.Run(ctx, latencyPlan(report))
		}
	}
	if err != nil {
		return nil, err
	}
	return report, nil
}

func ratePlan(rows []string, loads ...Load) []Series {
	series := Series{Repeat: true}
	for _, row := range rows {
		for _, load := range loads {
			series.Steps = append(series.Steps, Step{Row: row, Load: load})
		}
	}
	return []Series{series}
}

// latencyPlan offers each steady load to the rows that have been fast enough for it.
func latencyPlan(r *Report) []Series {
	var series Series
	for _, load := range []Load{Low, Middle, High} {
		for _, flood := range r.under(Flood) {
			if flood.median(rate) >= float64(load.pace()) {
				series.Steps = append(series.Steps, flood.withLoad(load))
			}
		}
	}
	return []Series{series}
}

// inProcess warms each row up once for each variant. Of an imitation it keeps no speeds.
func inProcess(rdb redis.UniversalClient, rows []harness.Row, imitation bool) Runner {
	worker := job.Worker{Redis: rdb, Rows: rows}
	warm := map[Step]bool{}
	return func(ctx context.Context, step Step, j job.Job) (harness.Sample, error) {
		j.Warm = imitation || warm[step.withLoad(Flood)]
		warm[step.withLoad(Flood)] = true
		s, err := worker.Run(ctx, j)
		if imitation {
			s = harness.Sample{Ticks: s.Ticks, Verdict: s.Verdict}
		}
		return s, err
	}
}
