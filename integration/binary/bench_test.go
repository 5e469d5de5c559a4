//go:build unix

package binary_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/audit"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

func BenchmarkTakeoverAfterSIGKILL(b *testing.B) { measurePause(b, syscall.SIGKILL) }
func BenchmarkTakeoverAfterSIGSTOP(b *testing.B) { measurePause(b, syscall.SIGSTOP) }
func BenchmarkHandoverOnSIGTERM(b *testing.B)    { measurePause(b, syscall.SIGTERM) }

// measurePause reports the time from a signal to one of three members, under
// load and with the default lease, until each of its shards has had a commit
// by the next owner.
func measurePause(b *testing.B, signal syscall.Signal) {
	r := newRig(b, "--shards 16")
	r.join("a", "")
	r.join("b", "")
	load := r.start("generate --rate 20000")
	var pauses []time.Duration
	for b.Loop() {
		name := fmt.Sprint("victim-", len(pauses))
		victim := r.join(name, "")
		shards := shardsOf(r.AwaitShares(5, 5, 6), name)
		progress, err := audit.Keys(b.Context(), r.rdb, topic+":group:"+group+":*:progress")
		r.must(err)
		// The members get acquainted, and the signal falls anywhere between two heartbeats.
		<-time.After(500*time.Millisecond + rand.N(250*time.Millisecond))
		before := r.lastCommits(progress[0], shards)

		began := time.Now()
		victim.Signal(signal)
		redistest.Eventually(b, "the next owners have committed", func() bool {
			return slices.EqualFunc(before, r.lastCommits(progress[0], shards), func(was, is commit) bool { return is.token != was.token && is.number != "0" })
		})
		pauses = append(pauses, time.Since(began))
		victim.Kill()
	}
	r.wantVerified(load)
	slices.Sort(pauses)
	reportRanks(b, pauses)
}

// A commit is numbered under its lease's token. Number 0 only opens the shard.
type commit struct{ token, number string }

// lastCommits reads a hash of progress, at far less cost than a status.
func (r *rig) lastCommits(progress string, shards []int) (commits []commit) {
	stored, err := r.rdb.HGetAll(r.Context(), progress).Result()
	r.must(err)
	for _, shard := range shards {
		token, number, _ := strings.Cut(stored[fmt.Sprint(shard, ":receipt")], ":")
		commits = append(commits, commit{token, number})
	}
	return commits
}

// BenchmarkIdleFleet reports the share of a core that Redis spends on idle members, and the commands that each makes.
func BenchmarkIdleFleet(b *testing.B) {
	for _, fleet := range []struct{ members, shards int }{{1, 16}, {1, 1024}, {8, 256}} {
		b.Run(fmt.Sprintf("members=%d,shards=%d", fleet.members, fleet.shards), func(b *testing.B) {
			r := newRig(b, fmt.Sprint("--shards ", fleet.shards))
			for i := range fleet.members {
				r.join(fmt.Sprint("pod-", i), "")
			}
			r.AwaitShares(slices.Repeat([]int{fleet.shards / fleet.members}, fleet.members)...)
			<-time.After(3 * time.Second) // for the last owners to start
			spent := func() (cpu, commands float64) {
				return redistest.Figure(b, r.rdb, "CPU", "used_cpu_sys") + redistest.Figure(b, r.rdb, "CPU", "used_cpu_user"),
					redistest.Figure(b, r.rdb, "Stats", "total_commands_processed")
			}
			cpuBefore, commandsBefore := spent()
			for b.Loop() {
				<-time.After(10 * time.Second)
			}
			cpu, commands := spent()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*(cpu-cpuBefore)/b.Elapsed().Seconds(), "%core")
			b.ReportMetric((commands-commandsBefore)/b.Elapsed().Seconds()/float64(fleet.members), "commands/s")
		})
	}
}

// BenchmarkReplayFarAway publishes a file as plain entries, with Redis 50 ms away.
func BenchmarkReplayFarAway(b *testing.B) {
	const ticks = 1_000_000
	r := newRig(b, "")
	link, file := redistest.NewLink(b, r.addr), r.tickFile(ticks, "")
	link.Delay(b, 50*time.Millisecond)
	for turn := 0; b.Loop(); turn++ {
		r.run("replay --plain --redis redis://"+link.Addr, "--topic", fmt.Sprint("far-", turn), file)
	}
	b.ReportMetric(float64(b.N*ticks)/b.Elapsed().Seconds(), "ticks/s")
}
