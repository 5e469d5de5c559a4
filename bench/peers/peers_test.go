package main

import (
	"testing"
	"time"

	"github.com/ticklane/ticklane/bench"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

// The harness fails a row that loses a tick, or breaks the order that it promises.
func TestPeersPassTheChecks(t *testing.T) {
	q := bench.Request{Config: bench.Defaults(), Peers: peers}
	q.Rows = []string{rows.Watermill, rows.JetStream, rows.PackedJetStream}
	q.Runs, q.Ticks, q.Time = 1, 500, 20*time.Millisecond
	report, err := measure(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	measured := map[string]bool{}
	for _, result := range report.Results {
		measured[result.Row] = true
	}
	if len(measured) != len(peers) {
		t.Fatalf("got results of %d rows, want %d", len(measured), len(peers))
	}
}
