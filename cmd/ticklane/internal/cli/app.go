// Package cli has what all commands share: the global flags, the connection, the streams and the end of a run.
package cli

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

// An App is one run of the program: its streams, and the flags of every command.
type App struct {
	Stdin, Stdout, Stderr *os.File

	Redis        connect.Config
	RedisGiven   bool
	Topic, Group string
	Grace        time.Duration
	logFlags     logFlags
	// WaitReplicas is --wait-replicas of a command that writes to an existing topic.
	WaitReplicas int

	Log *zap.Logger
	// Tracer is nil while tracing is off.
	Tracer trace.Tracer
}

// A usageError is a mistake in the command line.
type usageError struct{ error }

// Usage marks an error as a mistake in the command line.
func Usage(err error) error { return usageError{err} }

// Usagef is [Usage] for a new error.
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }

// Execute carries out a command line and returns the exit status. Cancelling ctx
// asks the command to stop.
func (a *App) Execute(ctx context.Context, root *cobra.Command, args []string) int {
	root.SetArgs(args)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}

	text := strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted")
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		fmt.Fprintln(a.Stderr, "ticklane:", report.Text(connect.Redact(line)))
	}
	if _, ok := errors.AsType[usageError](err); !ok {
		return exitFailed
	}
	fmt.Fprintf(a.Stderr, "Run '%s --help' for its flags and examples.\n", cmd.CommandPath())
	return exitUsage
}

// An action is the work of a command whose flags have been read.
type action func(ctx context.Context, args []string) error

// Runs adapts an action to cobra, and gives up on it --grace after a request
// to stop. No wait on Redis or on a pipe can then keep the process alive.
func (a *App) Runs(act action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		overdue, cancel := Outlast(cmd.Context(), a.Grace)
		defer cancel()
		done := make(chan error, 1)
		go func() { done <- a.traced(cmd.Context(), func() error { return act(cmd.Context(), args) }) }()
		select {
		case err := <-done:
			return err
		case <-overdue.Done():
			return fmt.Errorf("gave up on the work in flight: it was not done within --grace (%v)", a.Grace)
		}
	}
}

// FinishTime is the part of --grace in which work can be finished. The rest is
// for saying how that went.
func (a *App) FinishTime() time.Duration { return a.Grace - a.Grace/10 }

// Outlast returns a context that ends some time after ctx does.
func Outlast(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}

// Sleep reports whether ctx has outlasted the time.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Say prints a result that is a sentence.
func (a *App) Say(format string, args ...any) {
	fmt.Fprintln(a.Stdout, report.Text(fmt.Sprintf(format, args...)))
}

// Note prints a sentence that is no result, and would spoil a pipe.
func (a *App) Note(format string, args ...any) {
	fmt.Fprintln(a.Stderr, report.Text(fmt.Sprintf(format, args...)))
}

// IsTerminal reports whether a person may be at the other end of f.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// UntilStopped returns the error of work that has no end but a signal.
func UntilStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
