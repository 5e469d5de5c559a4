package coordinator

import (
	"context"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
)

// send makes calls, and keeps one master of a Cluster from holding up those to the others. Use gets
// the index of each call that succeeds, on the caller's goroutine and as soon as its master has answered.
func send(ctx context.Context, client resp.Client, timeout time.Duration, calls []*resp.Call, use func(index int)) error {
	byMaster, err := within(ctx, timeout, func(context.Context) map[string][]int {
		indexes := map[string][]int{}
		for i, c := range calls {
			master := client.Master(c.Keys[0])
			indexes[master] = append(indexes[master], i)
		}
		return indexes
	})
	type result struct {
		indexes []int
		err     error
	}
	results := make(chan result, len(byMaster))
	for _, indexes := range byMaster {
		own := make([]*resp.Call, len(indexes))
		for n, i := range indexes {
			own[n], calls[i].Repeated = calls[i], true
		}
		go func() {
			answered, err := within(ctx, timeout, func(ctx context.Context) []int {
				client.Exchange(ctx, own...)
				return indexes
			})
			results <- result{answered, err}
		}()
	}
	for range len(byMaster) {
		got := <-results
		err = worse(err, got.err)
		for _, i := range got.indexes {
			if c := calls[i]; c.Err == nil {
				use(i)
			} else {
				err = worse(err, fmt.Errorf("key %q: %w", c.Keys[0], c.Err))
			}
		}
	}
	return err
}

// worse returns the earlier error, unless only the later one cannot be mended.
func worse(earlier, later error) error {
	if earlier == nil || resp.Permanent(later) {
		return later
	}
	return earlier
}

// within waits for call no longer than limit. A client ignores deadlines unless
// it has ContextTimeoutEnabled, so a late call is left behind, to end at the
// client's own ReadTimeout or when the client is closed.
func within[T any](ctx context.Context, limit time.Duration, call func(context.Context) T) (none T, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result := make(chan T, 1)
	go func() { result <- call(ctx) }()
	select {
	case value := <-result:
		return value, nil
	case <-time.After(limit + limit/20): // a client that heeds its deadline has by then noted who is silent
		return none, fmt.Errorf("no reply within %v: %w", limit, context.DeadlineExceeded)
	}
}
