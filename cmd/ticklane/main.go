// Ticklane publishes market ticks to Redis Streams and evaluates them in order
// per symbol, in as many processes as are started. Run "ticklane demo" to see
// it work, and "ticklane --help" for the commands.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // zones work in an image without a zone database

	"github.com/redis/go-redis/v9/logging"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
)

func main() {
	// Its failures reach us as errors; its own lines would repeat them, unsampled.
	logging.Disable()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	a := &cli.App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	os.Exit(a.Execute(ctx, rootCommand(a), os.Args[1:]))
}
