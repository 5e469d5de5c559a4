package bench

import "github.com/ticklane/ticklane/bench/internal/rows"

// comparisons are the pairs of rows whose ratio shows something.
var comparisons = []struct {
	of, to string
	load   Load
	shows  string
}{
	{rows.Frames, rows.PackedRedis, Flood, "against packed partitions on Redis"},
	{rows.Frames, rows.PackedJetStream, Flood, "against packed partitions on JetStream"},
	{rows.Frames, rows.Tuned, Flood, "against a tuned consumer group"},
	{rows.Frames, rows.JetStream, Flood, "against NATS JetStream"},
	{rows.Frames, rows.Ceiling, Flood, "against a bare pipe"},
	{rows.Unframed, rows.Tuned, Drain, "what ownership gives, or costs, without frames"},
	{rows.Frames, rows.Unframed, Drain, "what frames give"},
	{rows.Router, rows.TunedText, Flood, "order and state, from the same entries"},
	{rows.Router, rows.TunedText, Drain, "order and state, from the same entries"},
	{rows.Competing, rows.TunedText, Drain, "competing mode, from the same entries"},
	{rows.Frames, rows.Tuned, Middle, "an alert against a tuned consumer group"},
}

// RatioTable has those comparisons whose two rows were measured.
func (r *Report) RatioTable() Table {
	t := newTable(3, "Rows", "Figure", "What it shows", "Ratio")
	for _, c := range comparisons {
		f, name := rate, "Rate"
		if c.load == Drain {
			name = "Drain rate"
		} else if c.load.pace() > 0 {
			f, name = alertP99, "p99 at "+commas(c.load.pace())
		}
		for _, variant := range []string{"", LiveTape} {
			of, to := Step{Row: c.of, Load: c.load, Variant: variant}, Step{Row: c.to, Load: c.load, Variant: variant}
			if share := ratio(r.find(of).median(f), r.find(to).median(f)); share > 0 {
				t.add(c.of+" / "+to.label(), name, c.shows, spell(share))
			}
		}
	}
	return t
}
