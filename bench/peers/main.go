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
	{Name: rows.Watermill, Open: openWatermill, About: "watermill-redisstream: 16 publishers, 4 subscribers a member"},
	{Name: rows.JetStream, Open: openJetStream, Ordered: true, Elsewhere: true, About: "NATS JetStream in memory: a stream a shard, fast batch publishing, one ack a batch"},
	{Name: rows.PackedJetStream, Open: openPackedJetStream, Ordered: true, Elsewhere: true, About: "the same with frames, the evaluator, and states stored with each ack"},
}

func main() {
	c := bench.Defaults()
	c.Peers, c.Progress = peers, func(step string) { fmt.Fprintln(os.Stderr, step) }
	flag.IntVar(&c.Runs, "runs", c.Runs, "runs of each row")
	flag.IntVar(&c.Ticks, "ticks", c.Ticks, "the most ticks in one run")
	flag.DurationVar(&c.Time, "time", c.Time, "about how long one run takes")
	flag.Func("rows", "run only these `rows`, with commas between them", func(text string) error {
		c.Rows = strings.Split(text, ",")
		return nil
	})
	var path string
	flag.Func("report", "also write a page with charts to `file`.html, or one chart to file.svg", func(text string) error {
		path = text
		return bench.CheckPath(path)
	})
	asJSON := flag.Bool("json", false, "print JSON in place of tables")
	asWorker := flag.Bool("job", false, "run one job for bench/update-docs")
	if flag.Parse(); *asWorker {
		job.Serve(append(peers, packed.OnRedis))
		return
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, c, path, *asJSON)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, c bench.Config, path string, asJSON bool) error {
	report, err := measure(ctx, c)
	if err != nil {
		return err
	}
	if asJSON {
		err = json.NewEncoder(os.Stdout).Encode(report)
	} else {
		err = report.WriteText(os.Stdout)
	}
	if err == nil && path != "" {
		err = report.Save(path)
	}
	return err
}

func measure(ctx context.Context, c bench.Config) (*bench.Report, error) {
	server, err := localredis.Start(ctx)
	if err != nil {
		return nil, err
	}
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr})
	report, err := bench.Measure(ctx, rdb, c)
	return report, errors.Join(err, rdb.Close(), server.Close())
}
