//go:build unix

package binary_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/fleet"
)

// addOrders adds entries for so many orders, whose amounts count up from 1, until the function that it returns is called. That tells how many.
func (r *rig) addOrders(orders int) (stop func() int) {
	ctx, cancel := context.WithCancel(r.Context())
	added := make(chan int)
	go func() {
		n := 0
		for pace := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-pace {
			_, err := r.rdb.Pipelined(r.Context(), func(p redis.Pipeliner) error {
				for range 10 {
					n++
					p.XAdd(ctx, &redis.XAddArgs{Stream: "orders", Values: []any{"order_id", n % orders, "amount", n}})
				}
				return nil
			})
			if err != nil {
				r.Error(err)
			}
		}
		added <- n
	}()
	return sync.OnceValue(func() int {
		cancel()
		return <-added
	})
}

func TestTheAsyncExamplesChargeEachEntryOnce(t *testing.T) {
	const orders, entries, flags = 500, 2000, "--topic orders --group billing"
	for _, file := range []string{"charge.mjs", "charge.py"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			program, r, want := example(t, file), newServer(t), map[string]string{}
			for n := range entries {
				r.must(r.rdb.XAdd(t.Context(), &redis.XAddArgs{Stream: "orders", Values: []any{"order_id", n % orders, "amount", n % orders}}).Err())
				want[fmt.Sprint(n%orders)] = fmt.Sprintf(`{"charged":%d}`, n%orders*entries/orders)
			}
			member := fleet.Start(t, r.runs(flags+" --fields key=order_id --drain", program()))
			member.Wait(0)
			if got := r.states(flags); !maps.Equal(got, want) || strings.Contains(member.Stderr(), "started again") {
				t.Errorf("the states are %.300q, and the log has:\n%s", got, member.Stderr())
			}
		})
	}
}

func TestThePostgreSQLSinkIsExactThroughKills(t *testing.T) {
	t.Parallel()
	const orders = 50
	python, db, r := example(t, "ledger.py", "psycopg")(), startPostgres(t), newServer(t)
	source, err := os.ReadFile("../../examples/ledger.py")
	r.must(err)
	db.query(strings.Join(regexp.MustCompile("CREATE TABLE .*").FindAllString(string(source), -1), ""))
	program := exec.Command("env", slices.Concat(db.env, []string{python.Path}, python.Args[1:])...)
	program.Dir = python.Dir
	r.must(r.runs("--topic orders --group ledger --fields key=order_id --shards 4 --drain", program).Run())

	stop := r.addOrders(orders)
	defer stop()
	r.disturb("orders", "ledger", program)
	db.crash()
	r.AwaitProgress(100)
	n := stop()
	r.AwaitCaughtUp()

	got := db.query(`SELECT count(*), count(DISTINCT amount), count(*) FILTER (WHERE amount < before), (SELECT sum(total) FROM totals)
		FROM (SELECT amount, lag(amount) OVER (PARTITION BY order_id ORDER BY number) AS before FROM events) AS e`)
	if want := fmt.Sprintf("%d|%[1]d|0|%d", n, n*(n+1)/2); got != want || r.Status().Dead > 0 {
		t.Errorf("the rows, the distinct ones, those out of order and the total are %s, want %s", got, want)
	}
}
