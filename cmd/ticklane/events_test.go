package main

import (
	"bufio"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

type serverEvent struct{ name, id, data string }

// A subscription keeps the events that have come, until next takes them.
type subscription struct {
	*rig
	text  *process
	taken []int
	ended chan struct{}
}

func (r *rig) subscribe(url string) *subscription {
	r.Helper()
	req, err := http.NewRequestWithContext(r.Context(), http.MethodGet, url, nil)
	r.must(err)
	resp, err := http.DefaultClient.Do(req) //nolint:bodyclose // the goroutine does
	r.must(err)
	s := &subscription{rig: r, text: new(process), ended: make(chan struct{})}
	go func() {
		defer close(s.ended)
		defer resp.Body.Close()
		_, _ = io.Copy(s.text, resp.Body) // until the test ends
	}()
	return s
}

func (s *subscription) events() (all []serverEvent) {
	var e serverEvent
	for lines := bufio.NewScanner(strings.NewReader(s.text.String())); lines.Scan(); {
		switch field, value, _ := strings.Cut(lines.Text(), ": "); field {
		case "event":
			e.name = value
		case "id":
			e.id = value
		case "data":
			e.data = value
		case "":
			all, e = append(all, e), serverEvent{id: e.id}
		}
	}
	return all
}

// next waits for the first event of a name that was not taken yet.
func (s *subscription) next(name string) (found serverEvent) {
	s.Helper()
	redistest.Eventually(s, "an event "+name+" comes", func() bool {
		for i, e := range s.events() {
			if e.name == name && !slices.Contains(s.taken, i) {
				found, s.taken = e, append(s.taken, i)
				return true
			}
		}
		return false
	})
	return found
}

func (s *subscription) await(text string) {
	s.Helper()
	redistest.Eventually(s, "the events have "+text, func() bool { return strings.Contains(s.text.String(), text) })
}

func TestEventsAreChosenAndResumed(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.RealAddr(t))
	r.run("alert add A crosses 10 --id ana --owner ana --shards 2")
	r.run("alert add A crosses 10 --id bo --owner bo")
	_, first := r.listen("serve")
	early := r.subscribe(first + "/events?of=alerts&owner=ana")
	early.await("waiting for the group")
	r.want(early.next("position").id, `^\.$`)
	r.xadd("symbol", "A", "price", "9")
	r.xadd("symbol", "A", "price", "11")
	r.xadd("symbol", "B", "price", "5")
	r.start("evaluate")
	one := early.next("alert")
	r.want(one.data, `"id":"ana".*"price":"11"`)

	quotes := r.subscribe(first + "/events?symbol=A&of=quotes")
	r.want(quotes.next("quote").data, `"symbol":"A".*"last":"11"`)
	r.run("reshard --shards 3")
	r.xadd("symbol", "A", "price", "8")
	r.xadd("symbol", "B", "price", "6")
	r.want(quotes.next("quote").data, `"last":"8"`)
	r.want(early.next("alert").data, `"id":"ana".*"price":"8"`)
	r.poll(first+"/quotes?prefix=b&sort=change", `^\[\{"symbol":"B"[^{]*"last":"6"[^{]*$`)

	_, second := r.listen("serve")
	resumed := r.subscribe(second + "/events?of=alerts&owner=ana&last_event_id=" + one.id)
	r.want(resumed.next("alert").data, `"price":"8"`)

	// What has aged out is named to those who missed it, and to no other.
	last := resumed.events()[len(resumed.events())-1].id
	r.run("retain --age 1ms")
	redistest.Eventually(t, "the alerts have aged out", func() bool { return !strings.Contains(r.run("alert fired"), "ana") })
	_, third := r.listen("serve")
	behind, current := r.subscribe(third+"/events?of=alerts&last_event_id="+one.id), r.subscribe(third+"/events?of=alerts&owner=ana&last_event_id="+last)
	r.want(behind.next("gap").data, `"of":"alerts"`)
	r.xadd("symbol", "A", "price", "12")
	r.want(current.next("alert").data, `"price":"12"`)
	if strings.Contains(current.text.String(), "gap") {
		t.Errorf("a client that missed nothing got:\n%s", current.text)
	}
}

func TestAfterARollbackReadersAreToldOfAGapAndSkipNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.RealAddr(t), "TICKLANE_CLOSE_AFTER=100ms")
	cross := func(prices ...string) {
		for _, price := range prices {
			r.xadd("symbol", "A", "price", price, "time", "2025-02-21T02:00:00Z")
		}
		r.run("evaluate --drain")
	}
	r.run("alert add A crosses 10 --id ana --shards 1024")
	cross("9", "11")
	restore := redistest.Snapshot(t, r.rdb, "*")
	cross("8", "12")
	_, url := r.listen("serve")
	connected := r.subscribe(url + "/events?of=alerts&last_event_id=.")
	connected.next("alert")
	connected.next("alert")
	undone := connected.next("alert")
	if len(undone.id) > 100 {
		t.Errorf("the ID of an event is %q", undone.id)
	}
	piped := r.run("tail --of alerts --cursor start --format json")
	cursor := regexp.MustCompile(`"cursor":"([^"]+)"[^\n]*\n$`).FindStringSubmatch(piped)[1]

	restore()
	cross("7", "13", "6")
	redistest.Await(t, "the client has to connect again", connected.ended)
	resumed := r.subscribe(url + "/events?of=alerts&last_event_id=" + undone.id)
	resumed.next("gap")
	for _, price := range []string{"7", "13", "6"} {
		r.want(resumed.next("alert").data, `"price":"`+price+`"`)
	}
	offered := strings.Fields(r.await(r.start("tail --of alerts --cursor "+cursor), `give --cursor \S+\n`))[2]
	r.want(r.run("tail --of alerts --format json --cursor "+offered), `^[^\n]*"price":"7".*\n.*"price":"13".*\n.*"price":"6".*\n$`)
}

func TestServeOutlivesAnEmptyRedis(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Addr(t), "TICKLANE_CLOSE_AFTER=100ms")
	r.fire()
	_, url := r.listen("serve")
	before := r.subscribe(url + "/events?of=alerts&last_event_id=.").next("alert")
	r.poll(url+"/quotes", "TLKM")
	r.must(r.rdb.FlushAll(t.Context()).Err())
	r.poll(url+"/status", `topic .*market-updates.*does not exist`)
	r.run("generate --ticks 10 --symbols 1")
	r.run("evaluate --drain")
	r.poll(url+"/quotes", `^\[\{"symbol":"BBCA"[^{]*"ticks":10,[^{]*$`)
	r.poll(url+"/status", `"problems":\["No member is running."\]`)
	r.poll(url+"/readyz", "^ok")
	r.subscribe(url + "/events?of=alerts&last_event_id=" + before.id).next("gap")
}

func TestServeTakesADeletedGroupForNoLoss(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Addr(t), "TICKLANE_CLOSE_AFTER=100ms")
	r.fire()
	serve, url := r.listen("serve")
	r.subscribe(url + "/events?of=alerts&last_event_id=.").next("alert")
	r.run("delete group --yes")
	r.await(serve, "waiting for it.*\n")
	if strings.Contains(serve.String(), "data was lost") {
		t.Errorf("serve logged:\n%s", serve)
	}
}
