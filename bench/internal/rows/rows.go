// Package rows has ticklane's own rows, and the plain go-redis loops beside them.
// It also compiles against the release, so that both are measured by the same code.
package rows

import (
	"slices"

	"github.com/ticklane/ticklane/bench/internal/harness"
)

// The names of the rows. The last ones are in package packed and in bench/peers.
const (
	Textbook        = "textbook"
	TunedText       = "tuned-text"
	Tuned           = "tuned"
	Competing       = "competing"
	CompetingState  = "competing-state"
	Router          = "router"
	RouterBulk      = "router-bulk"
	Unframed        = "unframed"
	Frames          = "frames"
	FramesCounting  = "frames-counting"
	Ceiling         = "ceiling"
	JetStream       = "jetstream"
	PackedRedis     = "packed-redis"
	PackedJetStream = "packed-jetstream"
	Watermill       = "watermill"
)

// IsTicklane reports whether a row measures ticklane, so that a release has figures of its own for it.
func IsTicklane(name string) bool {
	return slices.Contains([]string{Competing, CompetingState, Router, RouterBulk, Unframed, Frames, FramesCounting}, name)
}

// All differ from a neighbour in as little as they can, to tell the causes apart.
var All = []harness.Row{
	{Name: Textbook, Open: openTextbook, About: "go-redis: one XADD and one XACK a tick, XREADGROUP COUNT 10, text fields"},
	{Name: TunedText, Open: openTuned(textEntries), About: "go-redis: pipelined XADD, COUNT 1000, one XACK a batch, text fields"},
	{Name: Tuned, Open: openTuned(binaryEntries), About: "go-redis: as tuned-text, with one binary field"},
	{Name: Competing, Open: openCompeting, About: "ticklane, competing, without state, text fields"},
	{Name: CompetingState, Open: openCompetingState, About: "ticklane, competing, the evaluator on shared state, text fields"},
	{Name: Router, Open: openRouter, Ordered: true, About: "ticklane, ordered, the evaluator, text fields through the router"},
	{Name: RouterBulk, Open: openRouterBulk, Ordered: true, About: "ticklane, as router, with 500 ticks an entry, as CSV"},
	{Name: Unframed, Open: openUnframed, Ordered: true, About: "ticklane, ordered, the evaluator, one tick an entry"},
	{Name: Frames, Open: openFrames, Ordered: true, About: "ticklane, ordered, the evaluator, frames"},
	{Name: FramesCounting, Open: openFramesCounting, Ordered: true, Silent: true, About: "ticklane, as frames, with a count for a state"},
	{Name: Ceiling, Open: openCeiling, Ordered: true, About: "go-redis: XADD and XREAD of raw ticks, 1,000 an entry, no commit"},
}
