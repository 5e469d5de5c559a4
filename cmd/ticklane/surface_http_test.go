package main

import (
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// The probes and the metrics are those that docs/operations.md names.
func TestEveryListenerHasTheProbesAndMetricsOfTheDocs(t *testing.T) {
	t.Parallel()
	ofGroup := []string{"lag_seconds", "stalled", "dead_letters"}
	ofMember := append([]string{"handled_total", "latency_seconds"}, ofGroup...)
	for command, names := range map[string][]string{"evaluate": ofMember, "notify --stream fired": ofMember, "serve": ofGroup} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, redistest.Addr(t))
			r.run("evaluate --shards 1 --drain")
			_, base := r.listen(command)
			r.poll(base+"/healthz", "^ok")
			r.poll(base+"/readyz", "^ok")
			for _, name := range names {
				r.poll(base+"/metrics", "^# HELP ticklane_"+name+" .")
			}
		})
	}
}
