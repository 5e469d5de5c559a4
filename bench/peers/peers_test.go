package main

import (
	"testing"
	"time"

	"github.com/ticklane/ticklane/bench"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

// The harness fails a row that loses a tick, or breaks the order that it promises.
func TestPeersPassTheChecks(t *testing.T) {
	c := bench.Defaults()
	c.Peers, c.Rows = peers, []string{rows.Watermill, rows.JetStream, rows.PackedJetStream}
	c.Runs, c.Ticks, c.Time = 1, 500, 20*time.Millisecond
	report, err := measure(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Results) != len(peers) {
		t.Fatalf("got %d results, want %d", len(report.Results), len(peers))
	}
}
