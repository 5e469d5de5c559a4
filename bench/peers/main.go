// Peers runs the comparison of ticklane bench with more rows, on NATS JetStream
// and watermill-redisstream, on private servers. It is a module of its own, so
// that ticklane does not depend on them.
//
//	go run -C bench/peers .
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/bench"
	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/job"
	"github.com/ticklane/ticklane/bench/internal/packed"
	"github.com/ticklane/ticklane/bench/internal/rows"
	"github.com/ticklane/ticklane/integration/localredis"
)

var peers = []harness.Row{
	{
		Name: rows.Watermill, Open: openWatermill,
		About: "watermill-redisstream: 16 publishers, 4 subscribers a member",
	},
	{
		Name: rows.JetStream, Open: openJetStream, Ordered: true, Elsewhere: true,
		About: "NATS JetStream in memory: a stream a shard, fast batch publishing, one ack a batch",
	},
	{
		Name: rows.PackedJetStream, Open: openPackedJetStream, Ordered: true, Elsewhere: true,
		About: "the same with frames, the evaluator, and states stored with each ack",
	},
}

func main() {
	q := bench.Request{Config: bench.Defaults(), Peers: peers}
	q.Progress = func(line string) { fmt.Fprintln(os.Stderr, line) }
	flag.IntVar(&q.Runs, "runs", q.Runs, "runs of each row")
	flag.IntVar(&q.Ticks, "ticks", q.Ticks, "the most ticks in one run")
	flag.DurationVar(&q.Time, "time", q.Time, "about how long one run takes")
	flag.Func("rows", "run only these `rows`, with commas between them", func(text string) error {
		q.Rows = strings.Split(text, ",")
		return nil
	})
	asJSON := flag.Bool("json", false, "print JSON in place of tables")
	asWorker := flag.Bool("job", false, "run one job for bench/update-docs or bench/compare")
	flag.Parse()
	if *asWorker {
		job.Serve(append(peers, packed.OnRedis))
		return
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, q, *asJSON)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, q bench.Request, asJSON bool) error {
	report, err := measure(ctx, q)
	if err != nil {
		return err
	}
	if asJSON {
		return json.NewEncoder(os.Stdout).Encode(report)
	}
	return report.WriteText(os.Stdout)
}

func measure(ctx context.Context, q bench.Request) (*bench.Report, error) {
	server, err := localredis.Start(ctx)
	if err != nil {
		return nil, err
	}
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr})
	report, err := bench.Measure(ctx, rdb, q)
	return report, errors.Join(err, rdb.Close(), server.Close())
}
