//go:build unix

package library_test

import (
	"context"
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

func TestSlotThatTakesNoAppendsBlocksOnlyItsOwnKeys(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), ordered, 2, shard.WithSlots(2))
	stuck, free, value := r.keyIn(0), r.keyIn(1), make([]byte, 64<<10)
	pub := r.publisher(r.topic)
	r.must(pub.Publish(t.Context(), free, value))
	r.must(r.rdb.HSet(t.Context(), r.heads()[0], "keep", 0).Err())

	for accepted, full := 0, false; !full; accepted += len(value) {
		if accepted > 256<<20 {
			t.Fatal("the publisher's buffer has no limit")
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		err := pub.Enqueue(ctx, stuck, value)
		cancel()
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		full = err != nil
	}
	ctx, cancel := context.WithTimeout(t.Context(), redistest.Patience)
	defer cancel()
	r.must(pub.Publish(ctx, free, value))

	r.must(r.admin.Retain(ctx, r.admin.Retention()))
	r.must(pub.Close(ctx))
}

func TestCallerIsNotHeldPastItsContextWhileAPublisherStarts(t *testing.T) {
	t.Parallel()
	addr := redistest.RealAddr(t)
	r := newRig(t, redistest.Client(t, addr), ordered, 1)
	link := redistest.NewLink(t, addr)
	defer link.Cut()
	pub := r.publisher(r.open(r.connect(&redis.Options{Addr: link.Addr, ReadTimeout: time.Hour})))
	held, _ := link.HoldRequest("")
	r.start(func(ctx context.Context) error {
		_ = pub.Publish(ctx, "first", nil) // it ends only with the link
		return nil
	})
	redistest.Await(t, "the publisher waits for Redis", held)

	err := r.start(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		defer cancel()
		return pub.Publish(ctx, "second", nil)
	}).wait()
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error = %v, want that of the context", err)
	}
}

func TestCloseWaitsForItsSenderButNotPastItsContext(t *testing.T) {
	t.Parallel()
	inOwnProcess(t, func() {
		link := redistest.NewLink(t, redistest.RealAddr(t))
		defer link.Cut()
		rdb := redis.NewClient(&redis.Options{Addr: link.Addr, ReadTimeout: time.Hour})
		defer rdb.Close()
		topic, err := shard.Open(t.Context(), rdb, tally.Topic, shard.WithLinger(time.Second))
		if err != nil {
			t.Fatal(err)
		}
		first, second := topic.NewPublisher(), topic.NewPublisher()
		if err := errors.Join(first.Publish(t.Context(), "stored", nil), first.Close(t.Context())); err != nil {
			t.Fatal(err)
		}
		for _, stack := range waitingGoroutines() {
			if strings.Contains(stack, "ticklane/shard") {
				t.Errorf("Close has left this behind:\n%s", stack)
			}
		}

		held, _ := link.HoldRequest(inAppend)
		if err := second.Enqueue(t.Context(), "held", nil); err != nil {
			t.Fatal(err)
		}
		redistest.Await(t, "the append is on its way", held)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if second.Close(ctx) == nil {
			t.Error("Close calls a record stored that never reached Redis")
		}
	})
}

var waits = regexp.MustCompile(`^goroutine \d+ \[(IO wait|select|chan |sleep)`)

// waitingGoroutines returns the stacks of all but those that are about to end, or busy.
func waitingGoroutines() []string {
	dump := make([]byte, 1<<20)
	stacks := strings.Split(string(dump[:runtime.Stack(dump, true)]), "\n\n")
	return slices.DeleteFunc(stacks, func(stack string) bool { return !waits.MatchString(stack) })
}
