package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

// A shop is the group billing of the topic orders. It adds up each order's prices, and fails on any other text until it is mended.
type shop struct {
	*rig
	topic  *shard.Topic
	mended atomic.Bool
}

type order struct{ Total int64 }

func (r *rig) openShop(opts ...shard.Option) *shop {
	topic, err := shard.Open(r.Context(), r.rdb, "orders", shard.WithShards(4), shard.WithSlots(2))
	r.must(err)
	s, ended := &shop{rig: r, topic: topic}, make(chan struct{})
	go func() {
		defer close(ended)
		_ = shard.Consume(r.Context(), topic, "billing", s.bill, append(opts, shard.WithAttempts(1), shard.WithBackoff(time.Hour, time.Hour))...) // until the test ends
	}()
	r.Cleanup(func() { <-ended })
	redistest.Eventually(r, "the shop is open", func() bool { return strings.Contains(r.run("topics"), "billing") })
	return s
}

func (s *shop) bill(_ context.Context, r *shard.Record, o *order) error {
	price, err := strconv.ParseInt(string(r.Value()), 10, 64)
	switch {
	case err != nil && s.mended.Load():
		o.Total++
	case err != nil && strings.HasPrefix(string(r.Value()), "hold"):
		return errors.New("the bank is away")
	case err != nil:
		return shard.Permanent(errors.New("that is no price"))
	case !r.Competing():
		r.SetTimer("remind", time.Now().Add(time.Hour), []byte("by mail"))
	}
	o.Total += price
	return nil
}

func (s *shop) buy(key, price string) {
	s.must(s.rdb.XAdd(s.Context(), &redis.XAddArgs{Stream: "orders", Values: []string{"key", key, "value", price}}).Err())
}

const ofShop = "?topic=orders&group=billing"

// pages follows a list's links, and returns one field of each item, and the most that a page had.
func (r *rig) pages(url, field string) (values []string, most int) {
	r.Helper()
	base, _, _ := strings.Cut(url, "?")
	for url != base {
		req, err := http.NewRequestWithContext(r.Context(), http.MethodGet, url, nil)
		r.must(err)
		resp, err := http.DefaultClient.Do(req)
		r.must(err)
		var items []map[string]any
		r.must(errors.Join(json.NewDecoder(resp.Body).Decode(&items), resp.Body.Close()))
		for _, item := range items {
			values = append(values, fmt.Sprint(item[field]))
		}
		url, most = base+regexp.MustCompile(`\?[^>]*`).FindString(resp.Header.Get("Link")), max(most, len(items))
	}
	return values, most
}

func TestStatesComeInPages(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Addr(t))
	s := r.openShop()
	_, base := r.listen("serve") // whose own topic does not exist
	var keys []string
	for _, n := range []int{5, 700} { // a small hash comes whole
		for len(keys) < n {
			keys = append(keys, fmt.Sprintf("order[%d]*", len(keys)))
			s.buy(keys[len(keys)-1], "30")
		}
		r.poll(base+"/status"+ofShop, fmt.Sprintf(`^\{"mode":"ordered","lag":0,"lag_seconds":0,"handled":%d,`, n))
		for _, limit := range []int{2, 100} {
			got, most := r.pages(fmt.Sprint(base, "/states", ofShop, "&limit=", limit), "key")
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(keys))) || most != min(n, limit) {
				t.Errorf("pages of %d had up to %d of %d keys: %q", limit, most, n, got)
			}
		}
	}
	if got, _ := r.pages(base+"/states"+ofShop+"&limit=3&contains=[69", "key"); len(got) != 11 {
		t.Errorf("the search found %q", got)
	}
	r.poll(base+"/state"+ofShop+"&key=order[7]*", `^\{"key":"order\[7\]\*","state":\{"Total":30\}\}$`)
}

func TestAGroupThatIsNoMarketIsLeftAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Addr(t), "TICKLANE_WRITE_TOKEN=writer")
	r.openShop()
	_, other := r.listen("serve")
	own, home := r.listen("serve --topic orders --group billing")
	for _, request := range []string{"GET /quotes", "GET /events", "GET /candles/A", "GET /fired", "PUT /alerts/A/1", "POST /alerts", "DELETE /alerts/A"} {
		r.want(r.as("writer", other, request+ofShop, `{"symbol":"A","when":"above","price":1}`), "^404 .*is no market")
		r.want(r.as("writer", home, request, `{"symbol":"A","when":"above","price":1}`), "^404 .*is no market")
	}
	r.want(r.as("writer", other, "PUT /alerts/A/1?topic=orders&group=none", `{"when":"above","price":1}`), "^404 .*does not exist")
	r.want(r.as("", home, "GET /status", ""), `"handled":0,.*"market":false`)
	if stored := fmt.Sprint(r.rdb.Keys(t.Context(), "*").Val(), own); strings.Contains(stored, "alerts") || strings.Contains(stored, "WARN") {
		t.Errorf("there are %s", stored)
	}
}

func TestAnotherMarketHasItsOwnEvents(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Addr(t))
	r.run("generate --ticks 10 --symbols 1 --shards 1")
	r.start("evaluate")
	r.run("alert add A above 5 --topic other --shards 1")
	r.start("evaluate --topic other")
	_, base := r.listen("serve")
	r.poll(base+"/quotes?topic=other", `^\[\]$`)
	events := r.subscribe(base + "/events?topic=other")
	events.next("position")
	r.must(r.rdb.XAdd(t.Context(), &redis.XAddArgs{Stream: "other", Values: []string{"symbol", "A", "price", "6"}}).Err())
	r.want(events.next("alert").data+events.next("quote").data, `"price":"6".*"symbol":"A".*"last":"6"`)
	r.poll(base+"/quotes", `^\[\{"symbol":"BBCA"[^{]*$`)
}

func TestDeadLettersComeInPagesAndTellOfARetry(t *testing.T) {
	t.Parallel()
	for mode, opts := range map[string][]shard.Option{"ordered": nil, "competing": {shard.Competing()}} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, redistest.RealAddr(t), "TICKLANE_WRITE_TOKEN=writer", "TICKLANE_TOPIC=orders", "TICKLANE_GROUP=billing")
			s := r.openShop(opts...)
			_, base := r.listen("serve")
			var want []string
			for i := range 23 {
				key, price := fmt.Sprint("order-", i), fmt.Sprint("Dear", i)
				if i < 3 {
					price = "hold"
				}
				s.buy(key, price)
				r.poll(base+"/status", fmt.Sprintf(`^[^[]*"dead":%d,`, i+1))
				want = slices.Insert(want, 0, key)
			}
			got, most := r.pages(base+"/dead?limit=2", "key")
			if mode == "ordered" { // where the first three hold their keys
				slices.Sort(got[:3])
				want = append([]string{"order-0", "order-1", "order-2"}, want[:20]...)
			}
			if !slices.Equal(got, want) || most != 2 {
				t.Errorf("pages of up to %d had %q", most, got)
			}
			if got, _ := r.pages(base+"/dead?limit=1&contains=dEAR2", "key"); fmt.Sprint(got) != "[order-22 order-21 order-20]" {
				t.Errorf("the search found %q", got)
			}
			r.poll(base+"/inspect?key=order-7", `"dead_count":1,.*"reason":"that is no price".*Dear7`)

			for _, search := range []string{"order-0", "order-7"} {
				ids, _ := r.pages(base+"/dead?contains="+search, "id")
				letter := "/dead/" + ids[0]
				for _, outcome := range []string{`^200 .*"key":"` + search, "^404 "} {
					s.mended.Store(outcome == "^404 ")
					r.run("pause")
					r.poll(base+"/status", `"health":"paused"`)
					r.want(r.as("writer", base, "POST "+letter+"/retry", ""), "^202")
					r.want(r.as("", base, "GET "+letter, ""), "^202|"+outcome) // a member may have yet to hear of the pause
					r.want(r.as("writer", base, "POST /resume", ""), "^202")
					redistest.Eventually(t, "the retry has ended", func() bool { return !strings.HasPrefix(r.as("", base, "GET "+letter, ""), "202") })
					r.want(r.as("", base, "GET "+letter, ""), outcome)
				}
				r.poll(base+"/state?key="+search, `"Total":1\}`)
			}
		})
	}
}

func TestAnEntryThatComesBackAsBadRowsHasFailedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Addr(t), "TICKLANE_WRITE_TOKEN=writer")
	r.xadd("ticks", "symbol,odd\nA,dear\nB,cheap\nC,5")
	r.run("evaluate --drain --shards 1")
	_, base := r.listen("serve")
	entries, _ := r.pages(base+"/dead?", "id")
	r.want(r.as("writer", base, "POST /dead/"+entries[0]+"/retry", ""), "^202")
	r.want(r.as("", base, "GET /dead/"+entries[0], ""), "^202")
	r.run("evaluate --drain --remap --fields price=odd")
	r.want(r.as("", base, "GET /dead/"+entries[0], ""), `^200 .*"entry":"`+entries[0]+`".*cheap`)

	rows, _ := r.pages(base+"/dead?", "id")
	r.want(r.run("dead drop "+rows[0]), "^Dropped 1 dead letter")
	r.want(r.run("dead list"), `\A.*\n`+rows[1]+`.*dear.*\n\z`)
}

func TestListsSpanTheMastersOfACluster(t *testing.T) {
	t.Parallel()
	nodes := redistest.NewCluster(t).Addrs()
	r := newRig(t, nodes[0])
	r.env = append(r.env, "TICKLANE_REDIS=redis+cluster://"+strings.Join(nodes, ","))
	topic, err := shard.Open(t.Context(), redis.NewClusterClient(&redis.ClusterOptions{Addrs: nodes}), "market-updates")
	r.must(err)
	pub := topic.NewPublisher()
	for i := range 40 {
		r.must(pub.Enqueue(t.Context(), fmt.Sprint("BAD", i), []byte("n/a")))
	}
	r.must(pub.Close(t.Context()))
	r.run("generate --ticks 5000 --symbols 20")
	r.run("evaluate --drain")
	_, base := r.listen("serve")
	for path, want := range map[string]int{"/dead?limit=3": 40, "/states?limit=3": 20} {
		keys, _ := r.pages(base+path, "key")
		if len(keys) != want || len(slices.Compact(slices.Sorted(slices.Values(keys)))) != want {
			t.Errorf("%s has %q", path, keys)
		}
	}
	r.poll(base+"/inspect?key=BAD7", `"dead_count":1`)
	r.poll(base+"/groups", `"group":"evaluators"`)
}
