//go:build unix

package binary_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os/exec"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

var runTicks = flag.Int("run.ticks", 1_000_000, "ticks that each benchmark of run drains")

// BenchmarkRun drains the ticks of 1,000 symbols through a handler that counts them and keeps the last
// price: under run from frames, under run from plain entries, and in a loop of its own from plain entries.
// It reports the CPU time of the member with its program, and that of Redis. Starting them counts.
func BenchmarkRun(b *testing.B) {
	for _, language := range []struct{ name, suffix string }{{"node", ".mjs"}, {"python", ".py"}} {
		script := func(b *testing.B, name string) func(...string) *exec.Cmd {
			return example(b, "../integration/binary/testdata/handlers/"+name+language.suffix)
		}
		underRun := func(publish string, args ...string) func(*testing.B) {
			return func(b *testing.B) {
				count := script(b, "count")(args...)
				measureDrain(b, publish, func(r *rig) *exec.Cmd { return r.runs("--group count --drain", count) },
					func(r *rig) map[string]string { return r.states("--group count") })
			}
		}
		b.Run(language.name+"/frames", underRun(""))
		b.Run(language.name+"/frames-keyless", underRun("", "keyless"))
		b.Run(language.name+"/plain", underRun("--plain"))
		b.Run(language.name+"/xreadgroup", func(b *testing.B) {
			loop := script(b, "loop")
			measureDrain(b, "--plain", func(r *rig) *exec.Cmd { return loop("redis://"+r.addr, topic, "count") },
				func(r *rig) map[string]string { return r.rdb.HGetAll(b.Context(), "count").Val() })
		})
	}
}

func measureDrain(b *testing.B, publish string, consumer func(*rig) *exec.Cmd, states func(*rig) map[string]string) {
	var ticks, cpu, redisCPU float64
	for b.Loop() {
		b.StopTimer()
		r := newServer(b)
		r.run(fmt.Sprint("generate --ticks ", *runTicks, " ", publish))
		usedCPU := func() float64 {
			return redistest.Figure(b, r.rdb, "CPU", "used_cpu_sys") + redistest.Figure(b, r.rdb, "CPU", "used_cpu_user")
		}
		cmd, before := consumer(r), usedCPU()
		b.StartTimer()
		if err := cmd.Run(); err != nil {
			b.Fatal(err)
		}
		b.StopTimer()
		cpu, redisCPU = cpu+(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Seconds(), redisCPU+usedCPU()-before
		counted := 0
		for text := range maps.Values(states(r)) {
			var state struct{ Ticks int }
			r.must(json.Unmarshal([]byte(text), &state))
			counted += state.Ticks
		}
		ticks += float64(counted)
		if counted != *runTicks {
			b.Fatalf("%d ticks were counted", counted)
		}
		r.must(r.rdb.FlushAll(b.Context()).Err())
		b.StartTimer()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ticks/b.Elapsed().Seconds(), "ticks/s")
	b.ReportMetric(1e9*cpu/ticks, "cpu-ns/tick")
	b.ReportMetric(1e9*redisCPU/ticks, "redis-ns/tick")
}
