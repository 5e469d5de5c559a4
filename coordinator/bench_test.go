//go:build unix

package coordinator

import (
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// memberEnv makes the test binary a member of the group at this address.
const memberEnv = "TICKLANE_TEST_MEMBER_OF"

func TestMain(m *testing.M) {
	if addr := os.Getenv(memberEnv); addr != "" {
		rdb := redis.NewClient(&redis.Options{Addr: addr})
		panic(Run(context.Background(), rdb, testConfig(16, DefaultTTL), serveUntilTold)) // it ends by being killed
	}
	m.Run()
}

func BenchmarkHandover(b *testing.B) {
	measurePause(b, 30*time.Second, func(f *fleet, _ string) func() { return f.join(f.rdb) })
}

func BenchmarkTakeoverAfterKill(b *testing.B) { measurePause(b, DefaultTTL, process(syscall.SIGKILL)) }

func BenchmarkTakeoverAfterFreeze(b *testing.B) {
	measurePause(b, DefaultTTL, process(syscall.SIGSTOP))
}

// A victim starts a member, and returns what ends it.
type victim func(f *fleet, addr string) (end func())

func process(signal syscall.Signal) victim {
	return func(f *fleet, addr string) func() {
		cmd := exec.CommandContext(f.t.Context(), os.Args[0])
		cmd.Env, cmd.SysProcAttr = append(os.Environ(), memberEnv+"="+addr), localredis.TiedToParent()
		must(f.t, cmd.Start())
		f.t.Cleanup(func() { _ = cmd.Wait() })
		return func() { must(f.t, cmd.Process.Signal(signal)) }
	}
}

// measurePause reports the time from one member's end until the only other one
// serves all 16 shards.
func measurePause(b *testing.B, ttl time.Duration, start victim) {
	addr := redistest.RealAddr(b)
	f := newFleet(b, redistest.Client(b, addr), 16, ttl)
	f.join(f.rdb)
	survivor := f.settle(16)[0]
	serves := func(want int) {
		redistest.Eventually(b, "the shards have moved", func() bool {
			f.mu.Lock()
			defer f.mu.Unlock()
			n := 0
			for _, lease := range f.running {
				if lease.Member == survivor {
					n++
				}
			}
			return n == want
		})
	}
	var pauses []time.Duration
	for b.Loop() {
		end := start(f, addr)
		serves(8)
		f.awaitAcquaintance(f.rdb)
		<-time.After(rand.N(maxBeat)) // to end anywhere between two heartbeats
		began := time.Now()
		end()
		serves(16)
		pauses = append(pauses, time.Since(began))
	}
	slices.Sort(pauses)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(pauses[len(pauses)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(pauses[len(pauses)*95/100].Seconds()*1000, "p95-ms")
}

// BenchmarkIdleCost reports what ten idle members on 256 shards cost Redis.
func BenchmarkIdleCost(b *testing.B) {
	addr := redistest.RealAddr(b)
	rdb := redistest.Client(b, addr)
	f := newFleet(b, rdb, 256, DefaultTTL)
	for range 10 {
		f.join(redistest.Client(b, addr))
	}
	f.settle(25, 25, 25, 25, 26, 26, 26, 26, 26, 26)
	cpu := func() (seconds float64) {
		info := rdb.InfoMap(b.Context(), "cpu")
		for _, field := range []string{"used_cpu_sys", "used_cpu_user"} {
			used, err := strconv.ParseFloat(info.Item("CPU", field), 64)
			must(b, err)
			seconds += used
		}
		return seconds
	}
	before := cpu()
	for b.Loop() {
		<-time.After(time.Second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(cpu()-before)/b.Elapsed().Seconds(), "%core")
}
