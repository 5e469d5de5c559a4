package bench

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

// publishRange gives keys from..to-1 a record each, in turn, until there are so many records.
func publishRange(b *testing.B, topic *shard.Topic, from, to, records int) {
	b.Helper()
	ctx, pub, value := b.Context(), topic.NewPublisher(), []byte(`{"Amount":1}`)
	for i := range records {
		if err := pub.Enqueue(ctx, strconv.Itoa(from+i%(to-from)), value); err != nil {
			b.Fatal(err)
		}
	}
	must(b, pub.Close(b.Context()))
}

func countOne(_ context.Context, _ *shard.Record, n *int) error {
	*n++
	return nil
}

func wantCount(b *testing.B, topic *shard.Topic, want int) {
	b.Helper()
	got := 0
	must(b, shard.States(b.Context(), topic, "group", func(_ string, n *int) error {
		got += *n
		return nil
	}))
	if got != want {
		b.Fatalf("the states count %d records of %d", got, want)
	}
}

// BenchmarkBatches has a call take 5 ms, with the default options and 16 shards.
func BenchmarkBatches(b *testing.B) {
	const records = 500_000
	for _, keys := range []int{1, 10_000} {
		b.Run(strconv.Itoa(keys), func(b *testing.B) {
			for b.Loop() {
				topic := newTopic(b, 16)
				publishRange(b, topic, 0, keys, records)
				start := time.Now()
				must(b, shard.ConsumeBatches(b.Context(), topic, "group", func(_ context.Context, batch []shard.KeyBatch[int]) error {
					time.Sleep(5 * time.Millisecond)
					for _, k := range batch {
						*k.State += len(k.Records)
					}
					return nil
				}, shard.Drain()))
				b.ReportMetric(records/time.Since(start).Seconds(), "records/s")
				wantCount(b, topic, records)
			}
		})
	}
}

// BenchmarkStages sums 1,000 keys' records in one stage, and then in a second one after a change
// of key. The handler does nothing else, or decodes JSON. One ratio is of draining a full
// topic, and the other includes the publishing.
func BenchmarkStages(b *testing.B) {
	b.Run("bare", func(b *testing.B) { stages(b, func(*shard.Record) (int, error) { return 1, nil }) })
	b.Run("json", func(b *testing.B) {
		stages(b, func(r *shard.Record) (int, error) {
			order, err := shard.JSONValue[struct{ Amount int }](r)
			return order.Amount, err
		})
	})
}

func stages(b *testing.B, amountOf func(*shard.Record) (int, error)) {
	const keys, records = 1000, 3_000_000
	for b.Loop() {
		rdb := redistest.Client(b, redistest.RealAddr(b))
		open := func(name string) *shard.Topic {
			topic, err := shard.Open(b.Context(), rdb, name)
			must(b, err)
			return topic
		}
		one, first, second := open("one"), open("first"), open("second")
		start := time.Now()
		publishRange(b, one, 0, keys, records)
		publishing := time.Since(start)
		publishRange(b, first, 0, keys, records)

		start = time.Now()
		must(b, shard.Consume(b.Context(), one, "group", func(_ context.Context, r *shard.Record, sum *int) error {
			amount, err := amountOf(r)
			*sum += amount
			return err
		}, shard.Drain()))
		oneStage := time.Since(start)

		start = time.Now()
		emitting, emitted := context.WithCancel(b.Context())
		var adder errgroup.Group
		add := func(_ context.Context, r *shard.Record, sum *int) error {
			*sum += int(r.Value()[0])
			return nil
		}
		adder.Go(func() error { return shard.Consume(emitting, second, "group", add) })
		must(b, shard.Consume(b.Context(), first, "group", func(_ context.Context, r *shard.Record, _ *struct{}) error {
			amount, err := amountOf(r)
			r.EmitTo("second", r.Key()[1:], []byte{byte(amount)})
			return err
		}, shard.Drain()))
		emitted()
		must(b, adder.Wait())
		must(b, shard.Consume(b.Context(), second, "group", add, shard.Drain()))
		twoStages := time.Since(start)

		wantCount(b, second, records)
		b.ReportMetric(records/oneStage.Seconds(), "one/s")
		b.ReportMetric(records/twoStages.Seconds(), "two/s")
		b.ReportMetric(oneStage.Seconds()/twoStages.Seconds(), "drained-ratio")
		b.ReportMetric((publishing+oneStage).Seconds()/(publishing+twoStages).Seconds(), "with-publishing-ratio")
	}
}

// BenchmarkTimers leaves ten million timers waiting. Beside them it drains other keys'
// records, and then has 5,000 timers a second fire.
func BenchmarkTimers(b *testing.B) {
	const waiting, others = 10_000_000, 4_000_000
	for b.Loop() {
		drainOthers := func(topic *shard.Topic) float64 {
			publishRange(b, topic, -1000, 0, others)
			start := time.Now()
			must(b, shard.Consume(b.Context(), topic, "group", countOne, shard.Drain()))
			return others / time.Since(start).Seconds()
		}
		topic := newTopic(b, 16)
		publishRange(b, topic, 0, waiting, waiting)
		must(b, shard.Consume(b.Context(), topic, "group", func(_ context.Context, r *shard.Record, _ *struct{}) error {
			r.SetTimer("far", r.Time().Add(time.Hour), nil)
			return nil
		}, shard.Drain()))
		var ratios []float64
		for range 5 {
			ratios = append(ratios, drainOthers(topic)/drainOthers(newTopic(b, 16)))
		}
		slices.Sort(ratios)
		b.ReportMetric(ratios[len(ratios)/2], "drain-ratio")
		fireTimers(b, topic)
	}
}

func fireTimers(b *testing.B, topic *shard.Topic) {
	const perBurst, bursts, every = 25, 1000, 5 * time.Millisecond
	var (
		mu     sync.Mutex
		delays []time.Duration
		member errgroup.Group
		memory runtime.MemStats
	)
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	member.Go(func() error {
		return shard.Consume(ctx, topic, "group", func(_ context.Context, r *shard.Record, _ *struct{}) error {
			if _, fired := r.Timer(); !fired {
				r.SetTimer("near", r.Time().Add(time.Second), nil)
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			delays = append(delays, time.Since(r.Time()))
			if len(delays) == perBurst*bursts {
				runtime.GC()
				runtime.ReadMemStats(&memory)
				stop()
			}
			return nil
		})
	})
	pub, next := topic.NewPublisher(), time.Tick(every)
	for i := range perBurst * bursts {
		must(b, pub.Enqueue(ctx, "near-"+strconv.Itoa(i), nil))
		if i%perBurst == 0 {
			<-next
		}
	}
	must(b, pub.Close(ctx))
	must(b, member.Wait())
	slices.Sort(delays)
	if delays[0] < 0 {
		b.Errorf("a timer has fired %v early", -delays[0])
	}
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, "p99-ms")
	b.ReportMetric(float64(memory.HeapAlloc>>20), "heap-MiB")
}
