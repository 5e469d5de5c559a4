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

	"github.com/redis/go-redis/v9"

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
		var progress []string
		for _, shard := range shardsOf(r.AwaitShares(5, 5, 6), name) {
			keys, err := audit.Keys(b.Context(), r.rdb, fmt.Sprintf("%s:*.%d:group:%s:progress", topic, shard, group))
			r.must(err)
			progress = append(progress, keys...)
		}
		// The members get acquainted, and the signal falls anywhere between two heartbeats.
		<-time.After(500*time.Millisecond + rand.N(250*time.Millisecond))
		before := r.lastCommits(progress)

		began := time.Now()
		victim.Signal(signal)
		redistest.Eventually(b, "the next owners have committed", func() bool {
			return slices.EqualFunc(before, r.lastCommits(progress), func(was, is commit) bool { return is.token != was.token && is.number != "0" })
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

// lastCommits reads these progress hashes, at far less cost than a status.
func (r *rig) lastCommits(progress []string) (commits []commit) {
	replies, err := r.rdb.Pipelined(r.Context(), func(pipe redis.Pipeliner) error {
		for _, key := range progress {
			pipe.HGet(r.Context(), key, "commit")
		}
		return nil
	})
	r.must(err)
	for _, reply := range replies {
		token, number, _ := strings.Cut(reply.(*redis.StringCmd).Val(), ":")
		commits = append(commits, commit{token, number})
	}
	return commits
}

// BenchmarkIdleFleet reports the share of a core that Redis spends on ten idle members and 256 shards.
func BenchmarkIdleFleet(b *testing.B) {
	r := newRig(b, "--shards 256")
	for i := range 10 {
		r.join(fmt.Sprint("pod-", i), "")
	}
	r.AwaitShares(25, 25, 25, 25, 26, 26, 26, 26, 26, 26)
	cpu := func() float64 {
		return redistest.Figure(b, r.rdb, "CPU", "used_cpu_sys") + redistest.Figure(b, r.rdb, "CPU", "used_cpu_user")
	}
	before := cpu()
	for b.Loop() {
		<-time.After(time.Second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(cpu()-before)/b.Elapsed().Seconds(), "%core")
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
