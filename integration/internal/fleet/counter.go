//go:build unix

package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/shard"
)

// counterEnv holds a Counter as JSON, and makes a test binary that member.
const counterEnv = "TICKLANE_TEST_COUNTER"

// Poisoned is the exit status of a Counter that met its Poison.
const Poisoned = 66

// A Counter is a member of tally's group, in a process of its own.
type Counter struct {
	Redis Address
	Name  string
	Lease time.Duration
	// Poison is a record that ends the process.
	Poison struct {
		Key    string
		Number uint64
	}
	// Flaky is a key that fails at the first attempt of every tenth record.
	Flaky string
	// Relay makes it a member of the relay's group, and has it count what that passes on.
	Relay bool
	// SkipsRepeats is for a relay on a Cluster, where a failover can make it pass a record on again.
	SkipsRepeats bool
}

// Command returns the command that runs c until SIGTERM. The package's TestMain must be [Main].
func (c Counter) Command(t testing.TB) *exec.Cmd {
	t.Helper()
	spec, err := json.Marshal(c)
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, c.Name) // only a label
	cmd.Env = []string{counterEnv + "=" + string(spec), "GORACE=atexit_sleep_ms=0 exitcode=1 halt_on_error=1"}
	return cmd
}

func runCounter(spec string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var c Counter
	log, err := zap.NewDevelopment(zap.AddStacktrace(zap.FatalLevel), zap.WithCaller(false))
	if err := errors.Join(err, json.Unmarshal([]byte(spec), &c)); err != nil {
		return err
	}
	rdb := c.Redis.Client()
	defer rdb.Close()
	opts := []shard.Option{shard.WithName(c.Name), shard.WithLease(c.Lease), shard.WithBackoff(10*time.Millisecond, time.Second)}
	members, ctx := errgroup.WithContext(ctx)
	join := func(name string, consume func(*shard.Topic) error) {
		members.Go(func() error {
			topic, err := shard.Open(ctx, rdb, name, shard.MustExist(), shard.WithLogger(log))
			if err != nil {
				return err
			}
			return consume(topic)
		})
	}
	counted := tally.Topic
	if c.Relay {
		counted = tally.Relayed
		join(tally.RelayTopic, func(t *shard.Topic) error {
			return shard.ConsumeBatches(ctx, t, tally.RelayGroup, tally.Relay, opts...)
		})
	}
	join(counted, func(t *shard.Topic) error { return shard.Consume(ctx, t, tally.Group, c.handle, opts...) })
	return members.Wait()
}

func (c *Counter) handle(ctx context.Context, r *shard.Record, s *tally.State) error {
	if r.Key() == c.Poison.Key && tally.Number(r) == c.Poison.Number {
		os.Exit(Poisoned)
	}
	if c.SkipsRepeats && tally.Number(r) <= s.Count {
		return nil
	}
	err := tally.Handle(ctx, r, s) // first, so that a failure has something to undo
	if r.Key() == c.Flaky && tally.Number(r)%10 == 0 && r.Attempt() == 1 {
		return errors.New("the warehouse is away")
	}
	return err
}
