package bench

import "github.com/ticklane/ticklane/bench/internal/harness"

// The rows that sweeps and ratios refer to. JetStream's is in bench/peers.
const (
	textbook       = "textbook"
	tunedText      = "tuned-text"
	tuned          = "tuned"
	competing      = "competing"
	competingState = "competing-state"
	router         = "router"
	routerBulk     = "router-bulk"
	unframed       = "unframed"
	frames         = "frames"
	ceiling        = "ceiling"
	jetStream      = "jetstream"
)

// Each row differs from a neighbour in as little as it can, to tell the causes apart.
var rows = []harness.Row{
	{Name: textbook, Open: openTextbook, About: "go-redis: one XADD and one XACK a tick, XREADGROUP COUNT 10, text fields"},
	{Name: tunedText, Open: openTuned(textEntries), About: "go-redis: pipelined XADD, COUNT 1000, one XACK a batch, text fields"},
	{Name: tuned, Open: openTuned(binaryEntries), About: "the same with one binary field"},
	{Name: competing, Open: openCompeting, About: "ticklane, competing, without state, text fields"},
	{Name: competingState, Open: openCompetingState, About: "ticklane, competing, the evaluator on shared state, text fields"},
	{Name: router, Open: openRouter, Ordered: true, About: "ticklane, ordered, the evaluator, text fields through the router"},
	{Name: routerBulk, Open: openRouterBulk, Ordered: true, About: "the same with 500 ticks an entry, as CSV"},
	{Name: unframed, Open: openUnframed, Ordered: true, About: "ticklane, ordered, the evaluator, one tick an entry"},
	{Name: frames, Open: openFrames, Ordered: true, About: "ticklane, ordered, the evaluator, frames"},
	{Name: ceiling, Open: openCeiling, Ordered: true, About: "go-redis: XADD and XREAD of ready-packed ticks, 1,000 an entry, no commit"},
}

// RowNames returns the names of the rows, in the order of a report.
func RowNames() []string { return namesOf(rows, func(r harness.Row) string { return r.Name }) }

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}
