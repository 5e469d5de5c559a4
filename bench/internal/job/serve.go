package job

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/bench/internal/harness"
)

// Input is what a worker's process reads.
type Input struct {
	Job Job
	// Redis has the address of a server, or those of a Cluster.
	Redis []string
}

// Output is what a worker's process prints.
type Output struct {
	Sample      harness.Sample
	Environment harness.Environment
}

// Serve reads an Input as JSON from standard input and prints an Output, or exits with an error.
func Serve(rows []harness.Row) {
	if err := serve(rows); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(rows []harness.Row) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var in Input
	if err := json.NewDecoder(os.Stdin).Decode(&in); err != nil {
		return fmt.Errorf("read the job: %w", err)
	}
	rdb := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: in.Redis})
	defer rdb.Close()
	server, err := harness.Describe(ctx, rdb)
	if err != nil {
		return err
	}
	worker := Worker{Redis: rdb, Rows: rows}
	sample, err := worker.Run(ctx, in.Job)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(Output{sample, harness.NewEnvironment(server)})
}
