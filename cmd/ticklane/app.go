package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"
	"golang.org/x/term"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/connect"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// An app is one run of the program: its streams, and the flags of every command.
type app struct {
	stdin, stdout, stderr *os.File

	redis        connect.Config
	redisGiven   bool
	topic, group string
	grace        time.Duration
	logFlags     logFlags
	// waitReplicas is --wait-replicas of a command that writes to an existing topic.
	waitReplicas int

	log *zap.Logger
	// tracer is nil while tracing is off.
	tracer trace.Tracer
}

// A usageError is a mistake in the command line.
type usageError struct{ error }

// usage marks an error as a mistake in the command line.
func usage(err error) error { return usageError{err} }

// usagef is [Usage] for a new error.
func usagef(format string, args ...any) error { return usage(fmt.Errorf(format, args...)) }

// execute carries out a command line and returns the exit status. Cancelling ctx
// asks the command to stop.
func (a *app) execute(ctx context.Context, root *cobra.Command, args []string) int {
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}

	text := strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted")
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		fmt.Fprintln(a.stderr, "ticklane:", report.Text(connect.Redact(line)))
	}
	if _, ok := errors.AsType[usageError](err); !ok {
		return exitFailed
	}
	fmt.Fprintf(a.stderr, "Run '%s --help' for its flags and examples.\n", cmd.CommandPath())
	return exitUsage
}

// An action is the work of a command whose flags have been read.
type action func(ctx context.Context, args []string) error

// runs adapts an action to cobra, and gives up on it --grace after a request
// to stop. No wait on Redis or on a pipe can then keep the process alive.
func (a *app) runs(act action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		overdue, cancel := outlast(cmd.Context(), a.grace)
		defer cancel()
		done := make(chan error, 1)
		go func() { done <- a.traced(cmd.Context(), func() error { return act(cmd.Context(), args) }) }()
		select {
		case err := <-done:
			return err
		case <-overdue.Done():
			return fmt.Errorf("gave up on the work in flight: it was not done within --grace (%v)", a.grace)
		}
	}
}

// finishTime is the part of --grace in which work can be finished. The rest is
// for saying how that went.
func (a *app) finishTime() time.Duration { return a.grace - a.grace/10 }

// outlast returns a context that ends some time after ctx does.
func outlast(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}

// say prints a result that is a sentence.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stdout, report.Text(fmt.Sprintf(format, args...)))
}

// note prints a sentence that is no result, and would spoil a pipe.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.stderr, report.Text(fmt.Sprintf(format, args...)))
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// untilStopped returns the error of work that has no end but a signal.
func untilStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
