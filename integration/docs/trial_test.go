//go:build unix

package docs_test

import (
	"slices"
	"strings"
	"testing"
)

// A trial says what to do with the blocks that contain its mark, on whichever page they are.
type trial struct {
	mark string
	// run sets the scene, runs the block and checks its effects.
	run func(*session)
	// whyNot is the reason why a block cannot run here.
	whyNot string
}

var trials = slices.Concat(startTrials, feedTrials, marketTrials, resultTrials, operationTrials, programTrials, movingTrials, unrunnable)

var unrunnable = []trial{
	{mark: ".ci/run", whyNot: "it runs this test"},
	{mark: "go test ./integration/chaos", whyNot: ".ci/run runs the short suite, and the long one takes hours"},
	{mark: "go test ./shard/internal/sim", whyNot: ".ci/run runs the simulation with fewer seeds"},
	{mark: "bench/compare", whyNot: "it is a benchmark, which needs an idle machine"},
	{mark: "-bench 'BenchmarkRun$'", whyNot: "it is a benchmark, which needs an idle machine"},
}

func (tr trial) fits(b block) bool { return strings.Contains(b.text, tr.mark) }

func tryBlock(t testing.TB, b block, trials []trial, commands commands) {
	fitting := slices.DeleteFunc(slices.Clone(trials), func(tr trial) bool { return !tr.fits(b) })
	if len(fitting) != 1 {
		t.Fatalf("%v has %d trials, want one that runs it or says why it cannot run:\n%s", b, len(fitting), b.text)
	}
	if fitting[0].whyNot != "" {
		t.Logf("not run, since %s", fitting[0].whyNot)
		commands.checkText(t, b.text)
		return
	}
	s := newSession(t, b, commands)
	fitting[0].run(s)
	s.end()
}
