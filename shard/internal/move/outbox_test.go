package move

import (
	"context"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard/internal/follow"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A seekHook is a client that calls a function before each search of a stream.
type seekHook struct {
	resp.Client
	before func()
}

func (h seekHook) Exchange(ctx context.Context, calls ...*resp.Call) {
	if len(calls) == 1 && calls[0].Script != nil && calls[0].Script.Name == "seek" {
		h.before()
	}
	h.Client.Exchange(ctx, calls...)
}

func TestOutboxThatIsTrimmedDuringTheSearchForLostRecordsIsReported(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	client, hangUp := transport.Wrap(redistest.Client(t, redistest.Addr(t))).Private()
	topic, err := topology.Open(ctx, client, "orders", &topology.Shape{Shards: 1})
	must(err)
	box, err := topic.Output(ctx, "billing", wire.Output{Name: "box"}) // which has no group to hold a trim back
	must(err)

	var ids []wire.ID
	for _, producer := range []string{"first", "second"} {
		batch := log.NewBatch(box.Home().Open(), 0)
		batch.Add(wire.HashOf("key"), "key", nil, nil, 0)
		must(box.Run(ctx, log.Frames{}.Append(box.Home().Open(), log.Move{Producer: producer, To: wire.ID{Major: 1}}, batch)))
		head, err := log.ReadHead(ctx, box.Home())
		must(err)
		ids = append(ids, wire.ID{Major: uint64(head.Time())})
	}

	reads := round.NewLoop(client, sched.Real{}, 0)
	defer reads.Close(ctx)
	follower := follow.New(follow.Config{Reads: reads, Client: client, Retrier: &round.Retrier{Scheduler: sched.Real{}, Log: zap.NewNop()}}, box.Home(), func() {})
	defer follower.Close()
	defer hangUp()

	// Both records were moved, and the destination has gone back to the first.
	trimmed := box.With(seekHook{client, func() { must(log.GiveUp(ctx, box.Slots(), 1<<20, 0)) }})
	o := &outbox{follower: follower, session: &task.Session{Shard: task.Run{In: trimmed.Home().Open()}.Shard(0), Marks: " " + ids[1].String()}}
	defer o.close()
	trouble, err := o.Begin(ctx, log.Marks{ids[0]}, wire.ID{})
	if err != nil || !strings.Contains(trouble, "may no longer have the records") {
		t.Errorf("the mover began with the trouble %q and the error %v", trouble, err)
	}
}
