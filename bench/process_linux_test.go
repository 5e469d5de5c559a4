package bench

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// A site is the built binary, and a topic on a server of its own.
type site struct {
	b            *testing.B
	binary, addr string
	topic        *shard.Topic
	admin        *admin.Admin
}

func newSite(b *testing.B, opts ...shard.TopicOption) *site {
	b.Helper()
	s := &site{b: b, binary: filepath.Join(b.TempDir(), "ticklane"), addr: redistest.RealAddr(b)}
	if out, err := exec.Command("go", "build", "-o", s.binary, "../cmd/ticklane").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	rdb := redistest.Client(b, s.addr)
	var err error
	s.topic, err = shard.Open(b.Context(), rdb, "market-updates", opts...)
	must(b, err)
	s.admin, err = admin.Open(b.Context(), rdb, "market-updates")
	must(b, err)
	return s
}

// start runs a command. The function returned waits for it, after a SIGTERM if
// asked, and reports its peak resident memory under a name.
func (s *site) start(args ...string) (finish func(name string, terminate bool)) {
	var output bytes.Buffer
	cmd := exec.CommandContext(s.b.Context(), s.binary, append(args, "--redis", "redis://"+s.addr)...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &output, &output, localredis.TiedToParent()
	must(s.b, cmd.Start())
	return func(name string, terminate bool) {
		if terminate {
			must(s.b, cmd.Process.Signal(syscall.SIGTERM))
		}
		if err := cmd.Wait(); err != nil {
			s.b.Fatalf("%s: %v: %s", args[0], err, &output)
		}
		s.b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6, name+"-MB")
	}
}

func (s *site) await(what string, holds func(admin.Status) bool) {
	redistest.Eventually(s.b, what, func() bool {
		status, err := s.admin.Status(s.b.Context(), "evaluators")
		return err == nil && holds(status)
	})
}

func (s *site) wantTicks(want int) {
	s.b.Helper()
	quotes, err := live.Quotes(s.b.Context(), s.topic, "evaluators")
	must(s.b, err)
	got := 0
	for _, q := range quotes {
		got += int(q.Ticks)
	}
	if got != want {
		s.b.Fatalf("the quotes count %d ticks of %d", got, want)
	}
}

// BenchmarkGenerateBesideEvaluate times the two processes from the first tick
// to the last commit, with 1,000 symbols on 16 shards.
func BenchmarkGenerateBesideEvaluate(b *testing.B) {
	const ticks = 40_000_000
	for b.Loop() {
		s := newSite(b)
		evaluate := s.start("evaluate")
		s.await("the member has its shards", func(s admin.Status) bool { return len(s.Members) == 1 && s.Members[0].Shards == 16 })
		start := time.Now()
		s.start("generate", "--ticks", strconv.Itoa(ticks))("generate", false)
		s.await("all is handled", func(s admin.Status) bool { return s.Handled == ticks })
		b.ReportMetric(ticks/time.Since(start).Seconds(), "ticks/s")
		evaluate("evaluate", true)
		s.wantTicks(ticks)
	}
}

// BenchmarkBacklog shows that an evaluator's memory does not grow with what waits for it.
func BenchmarkBacklog(b *testing.B) {
	for _, ticks := range []int{3_000_000, 30_000_000} {
		b.Run(fmt.Sprint(ticks), func(b *testing.B) {
			for b.Loop() {
				s := newSite(b)
				s.start("generate", "--ticks", strconv.Itoa(ticks))("generate", false)
				start := time.Now()
				s.start("evaluate", "--drain")("evaluate", false)
				b.ReportMetric(float64(ticks)/time.Since(start).Seconds(), "ticks/s")
				s.wantTicks(ticks)
			}
		})
	}
}

// BenchmarkManyShards shows the memory of an evaluator of 100,000 symbols, which drains ten million ticks
// and then takes as many as they come.
func BenchmarkManyShards(b *testing.B) {
	const ticks = 10_000_000
	for _, shards := range []int{16, 256, 1024} {
		b.Run(fmt.Sprint(shards), func(b *testing.B) {
			for b.Loop() {
				s := newSite(b, shard.WithShards(shards))
				generate := []string{"generate", "--symbols", "100000", "--ticks", strconv.Itoa(ticks)}
				s.start(generate...)("generate", false)
				evaluate := s.start("evaluate")
				s.await("the backlog is handled", func(s admin.Status) bool { return s.Handled == ticks })
				s.start(generate...)("generate", false)
				s.await("all is handled", func(s admin.Status) bool { return s.Handled == 2*ticks })
				evaluate("evaluate", true)
				s.wantTicks(2 * ticks)
			}
		})
	}
}

// BenchmarkManyKeys has one evaluator keep quotes for 5 million symbols, and
// another take over for one more tick of a thousand of them.
func BenchmarkManyKeys(b *testing.B) {
	const keys = 5_000_000
	for b.Loop() {
		s := newSite(b)
		publishSymbols(b, s.topic, keys)
		start := time.Now()
		s.start("evaluate", "--drain")("evaluate", false)
		b.ReportMetric(keys/time.Since(start).Seconds(), "keys/s")

		publishSymbols(b, s.topic, 1000)
		start = time.Now()
		s.start("evaluate", "--drain")("successor", false)
		b.ReportMetric(time.Since(start).Seconds()*1000, "successor-ms")
		s.await("all is handled", func(s admin.Status) bool { return s.Handled == keys+1000 })
	}
}

func publishSymbols(b *testing.B, topic *shard.Topic, symbols int) {
	pub, value := topic.NewPublisher(), (&ticker.Tick{Price: ticker.Int(9875), Size: ticker.Int(100)}).AppendValue(nil)
	for i := range symbols {
		if err := pub.Enqueue(b.Context(), "S"+strconv.Itoa(i), value); err != nil {
			b.Fatal(err)
		}
	}
	must(b, pub.Close(b.Context()))
}
