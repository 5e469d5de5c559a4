package bench

import (
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

// A Report is all that [Measure] found.
type Report struct {
	Config      Config      `json:"settings"`
	Environment Environment `json:"environment"`
	Results     []Result    `json:"results"`
	Ratios      []Ratio     `json:"ratios,omitempty"`
}

// Environment says where a report was made. The hardware is that of this process.
type Environment struct {
	Server    string `json:"server"`
	Imitation bool   `json:"imitation"`
	Masters   int    `json:"masters"`
	AOF       bool   `json:"aof"`
	CPU       string `json:"cpu"`
	Cores     int    `json:"cores"`
	System    string `json:"system"`
	// Versions are Go's, and those of the modules that are measured.
	Versions []string `json:"versions"`
}

func newEnvironment(s harness.Server) Environment {
	return Environment{
		Server: s.Software, Imitation: s.Imitation, Masters: s.Masters, AOF: s.AOF,
		CPU: harness.CPU(), Cores: runtime.GOMAXPROCS(0), System: runtime.GOOS + "/" + runtime.GOARCH, Versions: harness.Versions(),
	}
}

// A Result is one row under one setting. Its figures are medians over the runs.
type Result struct {
	Name  string `json:"row"`
	About string `json:"about"`
	// Sweep and Point are "" in the comparison.
	Sweep   string `json:"sweep,omitempty"`
	Point   string `json:"point,omitempty"`
	Ordered bool   `json:"ordered"`
	// Ticks are those of one run, and Symbols those that they had.
	Ticks        int `json:"ticks"`
	Symbols      int `json:"symbols"`
	OutOfOrder   int `json:"out_of_order"`
	WrongSymbols int `json:"wrong_symbols"`
	Speed
}

// Speed is what miniredis cannot show. A figure that was not measured is zero.
type Speed struct {
	// Rate includes publishing, and Drain is that of a backlog.
	Rate  Spread `json:"ticks_per_second,omitzero"`
	Drain Spread `json:"drain_ticks_per_second,omitzero"`
	// These are for one tick: see [harness.Sample].
	RedisNanos   float64 `json:"redis_cpu_ns,omitzero"`
	BytesWaiting float64 `json:"redis_bytes_waiting,omitzero"`
	BytesKept    float64 `json:"redis_bytes_kept,omitzero"`
	Allocations  float64 `json:"allocations,omitzero"`

	Latencies []Latency `json:"latencies,omitempty"`
}

// A Spread sums up several runs.
type Spread struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
}

// Latency is the time from when a tick was due until its commit, at a steady rate.
type Latency struct {
	Rate int     `json:"ticks_per_second"`
	P50  float64 `json:"p50_ms"`
	P99  float64 `json:"p99_ms"`
	P999 float64 `json:"p999_ms"`
	// RedisBusy is the share of a core that Redis used meanwhile.
	RedisBusy float64 `json:"redis_busy"`
}

func newLatency(rate int, s harness.Sample) Latency {
	ms := func(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
	return Latency{rate, ms(s.Latency.P50), ms(s.Latency.P99), ms(s.Latency.P999), float64(s.RedisCPU) / float64(s.Elapsed)}
}

func spreadOf(samples []harness.Sample, figure func(harness.Sample) float64) Spread {
	n := len(samples)
	if n == 0 {
		return Spread{}
	}
	xs := make([]float64, n)
	for i, s := range samples {
		xs[i] = figure(s)
	}
	slices.Sort(xs)
	return Spread{Median: (xs[(n-1)/2] + xs[n/2]) / 2, Min: xs[0], Max: xs[n-1]}
}

func (c *contest) orderResult() Result {
	median := func(figure func(harness.Sample) int) int {
		return int(math.Ceil(spreadOf(c.flows, func(s harness.Sample) float64 { return float64(figure(s)) }).Median))
	}
	return Result{
		Name: c.row.Name, About: c.row.About, Sweep: c.sweep, Point: c.point, Ordered: c.row.Ordered,
		Ticks: c.ticks, Symbols: c.flows[0].Symbols,
		OutOfOrder:   median(func(s harness.Sample) int { return s.OutOfOrder }),
		WrongSymbols: median(func(s harness.Sample) int { return s.Wrong }),
	}
}

func (c *contest) speed() Speed {
	aTick := func(samples []harness.Sample, total func(harness.Sample) int64) float64 {
		// Other clients can free more memory than a run takes.
		return spreadOf(samples, func(s harness.Sample) float64 { return max(0, float64(total(s))/float64(s.Ticks)) }).Median
	}
	speed := Speed{
		Rate: spreadOf(c.flows, harness.Sample.Rate), Drain: spreadOf(c.backlog, harness.Sample.Rate),
		Allocations: aTick(c.flows, func(s harness.Sample) int64 { return int64(s.Allocations) }),
	}
	if !c.row.Elsewhere {
		speed.RedisNanos = aTick(c.flows, func(s harness.Sample) int64 { return int64(s.RedisCPU) })
		speed.BytesWaiting = aTick(c.backlog, func(s harness.Sample) int64 { return s.Waiting })
		speed.BytesKept = aTick(c.flows, func(s harness.Sample) int64 { return s.Kept })
	}
	return speed
}

// A Ratio is one row's rate over another's.
type Ratio struct {
	Of      string  `json:"of"`
	To      string  `json:"to"`
	Drain   bool    `json:"drain"`
	Meaning string  `json:"meaning"`
	Value   float64 `json:"value"`
}

var ratios = []Ratio{
	{Of: rows.Frames, To: rows.Tuned, Meaning: "against a tuned consumer group"},
	{Of: rows.Frames, To: rows.JetStream, Meaning: "against NATS JetStream"},
	{Of: rows.Frames, To: rows.PackedRedis, Meaning: "against packed partitions on Redis"},
	{Of: rows.Frames, To: rows.PackedJetStream, Meaning: "against packed partitions on JetStream"},
	{Of: rows.Frames, To: rows.Ceiling, Meaning: "against a bare pipe"},
	{Of: rows.Unframed, To: rows.Tuned, Drain: true, Meaning: "what ownership gives, or costs, without frames"},
	{Of: rows.Frames, To: rows.Unframed, Drain: true, Meaning: "what frames give"},
	{Of: rows.RouterBulk, To: rows.Router, Meaning: "what many ticks in an entry give"},
	{Of: rows.RouterBulk, To: rows.Frames, Meaning: "any language against Go"},
	{Of: rows.Router, To: rows.TunedText, Drain: true, Meaning: "order and state, from the same entries"},
	{Of: rows.Competing, To: rows.TunedText, Drain: true, Meaning: "competing mode, from the same entries"},
}

// ratiosOf returns those ratios whose two rows were measured.
func ratiosOf(results []Result) (found []Ratio) {
	for _, ratio := range ratios {
		of, to := find(results, ratio.Of).Speed, find(results, ratio.To).Speed
		if ratio.Drain {
			of.Rate, to.Rate = of.Drain, to.Drain
		}
		if of.Rate.Median > 0 && to.Rate.Median > 0 {
			ratio.Value = of.Rate.Median / to.Rate.Median
			found = append(found, ratio)
		}
	}
	return found
}

// find returns a row of the comparison, or the zero Result.
func find(results []Result, name string) Result {
	if i := slices.IndexFunc(results, func(r Result) bool { return r.Name == name && r.Sweep == "" }); i >= 0 {
		return results[i]
	}
	return Result{}
}
