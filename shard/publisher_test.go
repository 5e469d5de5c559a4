package shard_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

// bothForms runs a test with the options for frames, and for plain entries.
func bothForms(t *testing.T, test func(t *testing.T, form ...shard.PublisherOption)) {
	t.Parallel()
	t.Run("frames", func(t *testing.T) { t.Parallel(); test(t) })
	t.Run("entries", func(t *testing.T) { t.Parallel(); test(t, shard.AsEntries(nil)) })
}

// wantRefusal checks that there is an error, and that it has all these texts.
func (f *fixture) wantRefusal(err error, texts ...string) {
	f.Helper()
	if err == nil {
		f.Fatalf("no error, want one with %q", texts)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			f.Fatalf("the error %q lacks %q", err, text)
		}
	}
}

func (f *fixture) wantCause(err, cause error) {
	f.Helper()
	if !errors.Is(err, cause) {
		f.Fatalf("the error is %v, want %q", err, cause)
	}
}

// overLink returns the same topic behind a link that the test can break.
func (f *fixture) overLink() (*fixture, *redistest.Link) {
	f.Helper()
	link := redistest.NewLink(f, f.rdb.(*redis.Client).Options().Addr)
	return fixtureOn(f.TB, redistest.Client(f, link.Addr), 0), link
}

// A journal lists the values that a handler was given, by key.
type journal struct {
	mu     sync.Mutex
	values map[string][]string
}

func (j *journal) note(_ context.Context, r *shard.Record, _ *tally) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.values == nil {
		j.values = map[string][]string{}
	}
	j.values[r.Key()] = append(j.values[r.Key()], string(r.Value()))
	return nil
}

func TestPublisherCarriesAnyBytesUpToItsLimits(t *testing.T) {
	bothForms(t, func(t *testing.T, form ...shard.PublisherOption) {
		f := newFixture(t, 2)
		var every []byte
		for b := range 256 {
			every = append(every, byte(b))
		}
		longKey, longValue := strings.Repeat(string(every), 4), bytes.Repeat(every, 4<<10)
		want := map[string]string{"": "", "{tag}\r\n": "\x00", longKey: string(longValue)}

		pub := f.topic.NewPublisher(form...)
		f.wantRefusal(pub.Publish(t.Context(), longKey+"x", nil), "key has 1025 bytes", "1024")
		f.wantRefusal(pub.Enqueue(t.Context(), "k", append(longValue, 0)), "value has 1048577 bytes", "1048576")
		f.wantRefusal(pub.Enqueue(t.Context(), "k", nil, shard.WithHeader("h", string(longValue))), "headers", "65536")
		// With its tag, its length and its name, this header is at the limit.
		header := shard.WithHeader("h", string(longValue[:64<<10-6]))
		for key, value := range want {
			f.must(pub.Publish(t.Context(), key, []byte(value), header))
		}
		f.must(pub.Close(t.Context()))

		var got journal
		f.drain(got.note)
		if !maps.EqualFunc(got.values, want, func(got []string, want string) bool { return len(got) == 1 && got[0] == want }) {
			t.Errorf("the records of %d keys arrived, and not as they were sent", len(got.values))
		}
	})
}

func TestConcurrentPublishKeepsEachCallersOrder(t *testing.T) {
	bothForms(t, func(t *testing.T, form ...shard.PublisherOption) {
		const callers, each = 32, 25
		f := newFixture(t, 4)
		pub := f.topic.NewPublisher(form...)
		var all sync.WaitGroup
		for k := range callers {
			all.Go(func() {
				for n := 1; n <= each; n++ {
					if err := pub.Publish(t.Context(), key(k), []byte(strconv.Itoa(n))); err != nil {
						t.Error(err)
					}
				}
			})
		}
		all.Wait()
		if got := pub.Counts(); got != (shard.Counts{Stored: callers * each}) {
			t.Errorf("the counts are %+v before any flush", got)
		}
		f.drain(count)
		f.wantClean(callers, each)
	})
}

func TestCloseStoresEveryRecordThatWasAccepted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	pub := f.topic.NewPublisher()
	f.must(pub.Publish(t.Context(), "k", nil))
	accepted := make(chan int64)
	go func() {
		n := int64(1)
		for pub.Enqueue(t.Context(), key(int(n%8)), nil) == nil {
			n++
		}
		accepted <- n
	}()
	redistest.Eventually(t, "records flow", func() bool { return pub.Counts().Stored > 1 })
	f.must(pub.Close(t.Context()))
	if accepted, stored := <-accepted, pub.Counts().Stored; stored != accepted {
		t.Errorf("%d records were accepted, and %d stored", accepted, stored)
	}
	f.wantRefusal(pub.Publish(t.Context(), "k", nil), "closed")
	f.must(pub.Close(t.Context()))
}

func TestEnqueueWaitsWhileItsBufferIsFull(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	far, link := f.overLink()
	pub := far.topic.NewPublisher()
	f.must(pub.Publish(t.Context(), "k", nil))
	link.Cut()

	// A call that does not have to wait takes no notice of its context.
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	value := make([]byte, 1<<20)
	for range 8 {
		f.must(pub.Enqueue(ended, "k", value))
	}
	f.wantCause(pub.Enqueue(ended, "k", value), context.Canceled)

	ninth := make(chan error)
	go func() { ninth <- pub.Enqueue(t.Context(), "k", value) }()
	link.Heal()
	f.must(<-ninth)
	f.must(pub.Close(t.Context()))
	f.drain(count)
	if got := f.tallies(groupName)["k"].Count; got != 10 {
		t.Errorf("%d records arrived, want 10", got)
	}
}

func TestPublisherGivesUpForGood(t *testing.T) {
	t.Parallel()
	f, link := newFixture(t, 1).overLink()
	pub := f.topic.NewPublisher(shard.GiveUpAfter(time.Millisecond))
	f.must(pub.Publish(t.Context(), "k", nil))
	link.Cut()
	f.wantRefusal(pub.Publish(t.Context(), "k", nil), "gave up")
	link.Heal()
	f.wantRefusal(pub.Enqueue(t.Context(), "k", nil), "gave up")
	f.wantRefusal(pub.Close(t.Context()), "gave up")
}

func TestAppendWhoseReplyIsLostIsStoredOnce(t *testing.T) {
	bothForms(t, func(t *testing.T, form ...shard.PublisherOption) {
		f := newFixture(t, 1)
		far, link := f.overLink()
		pub := far.topic.NewPublisher(form...)
		f.must(pub.Publish(t.Context(), "k", []byte("1")))
		lost := link.SwallowReply(":producers")
		f.must(pub.Publish(t.Context(), "k", []byte("2")))
		<-lost
		f.must(pub.Close(t.Context()))
		f.drain(count)
		f.wantClean(1, 2)
	})
}

func TestManyAppendsOfOneRoundWhoseRepliesAreLostAreStoredOnce(t *testing.T) {
	bothForms(t, func(t *testing.T, form ...shard.PublisherOption) {
		const records = 30
		f := realFixture(t, 1)
		far, link := f.overLink()
		pub, ballast := far.topic.NewPublisher(form...), shard.WithHeader("ballast", strings.Repeat("x", 30<<10))
		f.must(pub.Publish(t.Context(), "k", []byte("1")))
		f.must(f.admin().PausePublishers(t.Context(), true))
		for n := 2; n <= records; n++ {
			f.must(pub.Enqueue(t.Context(), "k", []byte(strconv.Itoa(n)), ballast))
		}
		held, deliver := link.HoldRequest(":producers")
		<-held
		f.must(f.admin().PausePublishers(t.Context(), false))
		<-deliver()
		f.must(pub.Close(t.Context()))
		f.drain(count)
		f.wantClean(1, records)
	})
}

func TestAnotherNumberOfShardsIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 4)
	_, err := shard.Open(t.Context(), f.rdb, topicName, shard.WithShards(8))
	f.wantRefusal(err, "has 4 shards", "the 8")
}

func TestFramesAndCompetingGroupsExcludeEachOther(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.drain(count, shard.Competing())
	pub := f.topic.NewPublisher()
	f.wantRefusal(pub.Publish(t.Context(), "k", nil), `competing group "billing"`)

	f.must(f.admin().DeleteGroup(t.Context(), groupName))
	f.must(pub.Publish(t.Context(), "k", nil))
	f.wantRefusal(shard.Consume(t.Context(), f.topic, groupName, count, shard.Competing()), "fed with frames")
}

func TestEncoderMustGiveNamesWithValues(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	pub := f.topic.NewPublisher(shard.AsEntries(func(fields []string, _ string, value []byte) ([]string, error) {
		return append(fields, strings.Fields(string(value))...), nil
	}))
	for _, texts := range []string{"", "a b c", strings.Repeat("a b ", 2001)} {
		f.wantRefusal(pub.Publish(t.Context(), "k", []byte(texts)), "1 to 2000 names")
	}
	f.must(pub.Publish(t.Context(), "k", []byte("a b")))
	if n := f.rdb.XLen(t.Context(), topicName).Val(); n != 1 {
		t.Errorf("the stream has %d entries, want 1", n)
	}
}

// It is not parallel, because allocations are counted for the whole process.
func TestEnqueueDoesNotAllocate(t *testing.T) {
	f := realFixture(t, 4)
	pub := f.topic.NewPublisher(shard.FromSource("ticks.csv"))
	keys, value := []string{"a", "b", "c", "d", "e", "f", "g", "h"}, make([]byte, 32)
	const records = 100_000
	allocations := testing.AllocsPerRun(2, func() {
		for i := range records {
			if err := pub.Enqueue(t.Context(), keys[i%len(keys)], value); err != nil {
				t.Fatal(err)
			}
		}
		f.must(pub.Flush(t.Context()))
	})
	// What is left is that of the round trips, which are shared by many records.
	if allocations > records/5 {
		t.Errorf("%v allocations for %d records", allocations, records)
	}
}

// A narrowConn times out once a request is too long, as one on a slow link does.
// Redis runs the commands that have fitted, but their replies are lost.
type narrowConn struct {
	net.Conn
	sent int
}

func (c *narrowConn) Read(p []byte) (int, error) {
	c.sent = 0
	return c.Conn.Read(p)
}

func (c *narrowConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p[:min(len(p), 350<<10-c.sent)])
	c.sent += n
	if err == nil && n < len(p) {
		_ = c.Conn.(*net.TCPConn).CloseWrite()
		_, _ = io.Copy(io.Discard, c.Conn)
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

func TestPublisherGetsThroughALinkTooSlowForManyAppendsAtOnce(t *testing.T) {
	bothForms(t, func(t *testing.T, form ...shard.PublisherOption) {
		const records = 60
		f := realFixture(t, 1)
		narrow := redis.NewClient(&redis.Options{Addr: f.rdb.(*redis.Client).Options().Addr, MaxRetries: -1,
			Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
				conn, err := new(net.Dialer).DialContext(ctx, network, addr)
				return &narrowConn{Conn: conn}, err
			}})
		defer narrow.Close()
		pub, ballast := fixtureOn(t, narrow, 0).topic.NewPublisher(form...), shard.WithHeader("ballast", strings.Repeat("x", 30<<10))
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		// The second burst is cut into appends by what the first has shown of the link.
		for first := 1; first <= records; first += records / 2 {
			f.must(f.admin().PausePublishers(ctx, true))
			for n := first; n < first+records/2; n++ {
				f.must(pub.Enqueue(ctx, "k", []byte(strconv.Itoa(n)), ballast))
			}
			f.must(f.admin().PausePublishers(ctx, false))
			f.must(pub.Flush(ctx))
		}
		f.must(pub.Close(ctx))
		f.drain(count)
		f.wantClean(1, records)
	})
}
