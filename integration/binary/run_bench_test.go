//go:build unix

package binary_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/fleet"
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
		underRun := func(publish string) func(*testing.B) {
			return func(b *testing.B) {
				count := script(b, "count")()
				measureDrain(b, publish, func(r *rig) *exec.Cmd { return r.runs("--group count --drain", count) },
					func(r *rig) map[string]string { return r.states("--group count") })
			}
		}
		b.Run(language.name+"/frames", underRun(""))
		b.Run(language.name+"/plain", underRun("--plain"))
		b.Run(language.name+"/xreadgroup", func(b *testing.B) {
			loop := script(b, "loop")
			measureDrain(b, "--plain", func(r *rig) *exec.Cmd { return loop("redis://"+r.addr, topic, "count") },
				func(r *rig) map[string]string { return r.rdb.HGetAll(b.Context(), "count").Val() })
		})
	}
}

// BenchmarkRunAtASteadyRate adds 500 entries a second, evenly spaced, for that Node handler. It reports the share
// of a core that the member with its program takes, and that of Redis. Starting them counts.
func BenchmarkRunAtASteadyRate(b *testing.B) {
	const rate, entries = 500, 10_000
	for b.Loop() {
		r := newServer(b)
		member := r.runs("--topic orders --group count", example(b, "../integration/binary/testdata/handlers/count.mjs")())
		before, start := r.redisCPU(), time.Now()
		r.must(member.Start())
		for i := range entries {
			time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / rate)))
			r.must(r.rdb.Do(b.Context(), "XADD", "orders", "*", "key", i%1000, "value", "{}").Err())
		}
		r.must(member.Process.Signal(syscall.SIGTERM))
		r.must(member.Wait())
		took := time.Since(start).Seconds()
		b.ReportMetric((member.ProcessState.UserTime()+member.ProcessState.SystemTime()).Seconds()/took, "member-cores")
		b.ReportMetric((r.redisCPU()-before)/took, "redis-cores")
		if n := len(r.states("--topic orders --group count")); n != 1000 {
			b.Fatalf("%d keys have a state", n)
		}
	}
}

// BenchmarkRunWithASlowAPI drains the orders of 5,000 keys through one process of each async example, which waits 50 ms for a record.
func BenchmarkRunWithASlowAPI(b *testing.B) {
	const keys, entries = 5000, 100_000
	for _, file := range []string{"charge.mjs", "charge.py"} {
		b.Run(file, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				r := newServer(b)
				r.addTicks(0, entries, func(int) []string {
					return []string{"order_id", fmt.Sprint(rand.N(keys)), "event", "paid", "amount", "1"}
				})
				b.StartTimer()
				r.must(r.runs("--group billing --fields key=order_id --drain", example(b, file)()).Run())
				if s := fleet.Watch(b, r.rdb, topic, "billing").Status(); s.Handled != entries {
					b.Fatalf("the status is %+v", s.Figures)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N*entries)/b.Elapsed().Seconds(), "records/s")
		})
	}
}

func (r *rig) redisCPU() float64 {
	return redistest.Figure(r, r.rdb, "CPU", "used_cpu_sys") + redistest.Figure(r, r.rdb, "CPU", "used_cpu_user")
}

func measureDrain(b *testing.B, publish string, consumer func(*rig) *exec.Cmd, states func(*rig) map[string]string) {
	var ticks, cpu, redisCPU float64
	for b.Loop() {
		b.StopTimer()
		r := newServer(b)
		r.run(fmt.Sprint("generate --ticks ", *runTicks, " ", publish))
		cmd, before := consumer(r), r.redisCPU()
		b.StartTimer()
		if err := cmd.Run(); err != nil {
			b.Fatal(err)
		}
		b.StopTimer()
		cpu, redisCPU = cpu+(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Seconds(), redisCPU+r.redisCPU()-before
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
