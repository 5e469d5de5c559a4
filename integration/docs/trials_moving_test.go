//go:build unix

package docs_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// The page on moving from a consumer group is one story, which the trial of its third step follows from start to end.
const inTheMove = "the trial of the page's third step runs it"

var movingTrials = []trial{
	{mark: "client.xreadgroup(", whyNot: inTheMove},
	{mark: `bill(record["fields"])`, whyNot: inTheMove},
	{mark: "doctor --topic orders", whyNot: inTheMove},
	{mark: "XGROUP DESTROY", whyNot: inTheMove},
	{mark: "-- python3 after.py", run: (*session).tryMoving},
}

// billing notes each entry in one file, with the program that has handled it.
const billing = `import os, sys
out = os.open("billed", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
def bill(fields):
    os.write(out, f"{os.path.basename(sys.argv[0])} {fields['order_id']} {fields['amount']}\n".encode())
`

func (s *session) tryMoving() {
	programs, steps := s.block.page.blocksIn("python"), s.block.page.blocksIn("sh")
	s.write("before.py", programs[0].text)
	s.write("after.py", programs[1].text)
	s.write("billing.py", billing)
	s.persist()
	s.do("export REDIS_URL=$TICKLANE_REDIS", "redis-cli XGROUP CREATE orders billing 0 MKSTREAM")
	rdb := redistest.Client(s, s.redis.Addr)
	stopProducer := produceOrders(s, rdb)
	defer stopProducer()

	s.do("python3 before.py pod-1 &", "python3 before.py pod-2 &")
	s.await("redis-cli XINFO CONSUMERS orders billing", `(?s)pod-1.*pod-2`)
	s.await("grep -c before billed", `^\d{3}`)
	s.want(s.do(linesOf(steps[0])...), `ok +entries +of the latest 100, 100 can be read`)
	early := s.enter(strings.TrimSuffix(s.left[0], "&"))
	if early.status != 1 || !strings.Contains(early.stderr(s), "still reading") {
		s.Fatalf("the old pods are running, but: %s", early.describe(s))
	}
	// A third pod dies with entries that it has read, and the others go on past those.
	redistest.Eventually(s, "entries are pending", func() bool {
		return rdb.XReadGroup(s.Context(), &redis.XReadGroupArgs{Group: "billing", Consumer: "dead", Streams: []string{"orders", ">"}, Block: time.Second}).Err() == nil
	})
	for _, old := range slices.Clone(s.jobs) {
		s.do(fmt.Sprint("kill -TERM ", old.job, "; wait ", old.job))
	}
	s.jobs = nil

	s.run()
	const status = "ticklane status --topic orders --group billing --format json"
	s.await(status, `"name":"pod-1","live":true,"shards":8.*"name":"pod-2","live":true,"shards":8`)
	added := stopProducer()
	s.await(status, `^{[^\[]*"lag":0,`)
	s.want(s.do(linesOf(steps[2])[0]), `^orders +billing +ordered +live +2 +0 `)
	s.want(s.do(linesOf(steps[2])[1]), "owned by pod-", "order_id=123")
	s.want(s.do(linesOf(steps[2])[2:]...), "^1$")
	s.wantBilledOnce(added)
}

func linesOf(b block) []string { return strings.Split(strings.TrimSpace(b.text), "\n") }

// produceOrders adds entries whose amounts count up, until the function that it returns is called. That tells how many.
func produceOrders(s *session, rdb *redis.Client) (stop func() int) {
	ctx, cancel := context.WithCancel(s.Context())
	added := make(chan int)
	go func() {
		n := 0
		for pace := time.Tick(2 * time.Millisecond); ctx.Err() == nil; <-pace {
			n++
			entry := []any{"order_id", 120 + n%20, "event", "paid", "amount", n}
			if err := rdb.XAdd(s.Context(), &redis.XAddArgs{Stream: "orders", MaxLen: 100_000, Approx: true, Values: entry}).Err(); err != nil {
				s.Error(err)
			}
		}
		added <- n
	}()
	return sync.OnceValue(func() int {
		cancel()
		return <-added
	})
}

// wantBilledOnce also checks the order of the new pods, since the old ones had none.
func (s *session) wantBilledOnce(added int) {
	times, last := map[int]int{}, map[string]int{}
	for line := range strings.Lines(read(s, filepath.Join(s.dir, "billed"))) {
		var program, order string
		var amount int
		_, err := fmt.Sscan(line, &program, &order, &amount)
		must(s, err)
		times[amount]++
		if program == "after.py" && amount <= last[order] {
			s.Fatalf("order %s has had entry %d after %d", order, amount, last[order])
		} else if program == "after.py" {
			last[order] = amount
		}
	}
	for n := 1; n <= added; n++ {
		if times[n] != 1 {
			s.Fatalf("entry %d of %d was billed %d times", n, added, times[n])
		}
	}
	if len(last) != 20 {
		s.Errorf("the new pods have billed %d orders", len(last))
	}
}
