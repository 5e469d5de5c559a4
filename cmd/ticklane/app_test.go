package main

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
			cmd, a := new(cobra.Command), &app{grace: 10 * time.Second}
			cmd.SetContext(ctx)
			err := a.runs(func(ctx context.Context, _ []string) error {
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

func TestByteSizes(t *testing.T) {
	for text, want := range map[string]string{
		"1GiB": "1GiB", "2048kib": "2MiB", "500MB": "500MB", "1001": "1001B",
		"": "", "0": "", "-1MB": "", "1.5GB": "", "9999999999TiB": "",
	} {
		if n, err := byteSize(text); (err != nil) != (want == "") || err == nil && spellBytes(n) != want {
			t.Errorf("%q gives %d, %v; want %q", text, n, err, want)
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for queue := new(app).rootCommand().Commands(); len(queue) > 0; queue = queue[1:] {
		cmd := queue[0]
		if queue = append(queue, cmd.Commands()...); !cmd.HasSubCommands() && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}
