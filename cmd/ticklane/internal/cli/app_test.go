package cli

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
)

func TestACommandGetsItsGraceAndNoMore(t *testing.T) {
	for needs, finishes := range map[time.Duration]bool{9 * time.Second: true, time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			ctx, signal := context.WithCancel(t.Context())
			time.AfterFunc(time.Minute, signal)
			cmd, a := new(cobra.Command), &App{Grace: 10 * time.Second}
			cmd.SetContext(ctx)
			err := a.Runs(func(ctx context.Context, _ []string) error {
				<-ctx.Done()
				select {
				case <-time.After(needs):
				case <-t.Context().Done():
				}
				return nil
			})(cmd, nil)
			if (err == nil) != finishes || err != nil && !strings.Contains(err.Error(), "--grace (10s)") {
				t.Errorf("work that needs %v more gave %v", needs, err)
			}
		})
	}
}

func TestASignalEndsAWaitForStdin(t *testing.T) {
	stdin, silent := io.Pipe()
	defer silent.Close()
	ctx, signal := context.WithCancel(t.Context())
	signal()
	if _, err := (interruptible{ctx, stdin}).Read(make([]byte, 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
