//go:build unix

package binary_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// An inbox is a webhook that keeps each owner's alerts, once each.
type inbox struct {
	url string
	// answer may refuse an alert.
	answer func(ticker.Alert) int

	mu       sync.Mutex
	accepted map[string][]string
	count    int
}

func newInbox(t testing.TB, answer func(ticker.Alert) int) *inbox {
	in := &inbox{answer: answer, accepted: map[string][]string{}}
	server := httptest.NewServer(in)
	t.Cleanup(server.Close)
	in.url = server.URL
	return in
}

func (in *inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var a ticker.Alert
	if json.NewDecoder(r.Body).Decode(&a) != nil {
		return // its sender was killed
	}
	if status := in.answer(a); status != http.StatusOK {
		w.WriteHeader(status)
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if !slices.Contains(in.accepted[a.Owner], a.ID) {
		in.accepted[a.Owner], in.count = append(in.accepted[a.Owner], a.ID), in.count+1
	}
}

func (in *inbox) await(t testing.TB, count int) {
	t.Helper()
	redistest.Eventually(t, fmt.Sprint(count, " alerts are delivered"), func() bool {
		in.mu.Lock()
		defer in.mu.Unlock()
		return in.count >= count
	})
}

func (r *rig) addRules(lines string) {
	r.Helper()
	add := r.command("alert add -")
	add.Stdin = strings.NewReader(lines)
	fleet.Start(r, add).Wait(0)
}

func (r *rig) trade(symbol string, price int) {
	r.Helper()
	opened, err := shard.Open(r.Context(), r.rdb, topic)
	r.must(err)
	pub := live.NewPublisher(opened)
	r.must(pub.EnqueueTick(r.Context(), &ticker.Tick{Symbol: symbol, Price: ticker.Int(int64(price))}))
	r.must(pub.Close(r.Context()))
}

// Each step fires one rule of every owner, on another symbol and so mostly in another shard.
func TestEveryOwnerGetsWhatIsDueInOrder(t *testing.T) {
	t.Parallel()
	const owners, failing, steps = 40, 8, 12
	r := newRig(t, "--shards 4")
	var rules strings.Builder
	var want []string
	for step := range steps {
		want = append(want, fmt.Sprint("step-", step))
		for owner := range owners {
			rule := `{"symbol":"S%d-%d","when":"above","price":%d,"owner":"user-%d","id":"%s"%s}` + "\n"
			fmt.Fprintf(&rules, rule, step, owner, 100, owner, want[step], "")
			fmt.Fprintf(&rules, rule, step, owner, 101, owner, "too-high", "")
			fmt.Fprintf(&rules, rule, step, owner, 1, owner, "expired", `,"expires":"2020-01-01T00:00:00Z"`)
		}
	}
	r.addRules(rules.String())

	mended := make(chan struct{})
	in := newInbox(t, func(a ticker.Alert) int {
		select {
		case <-mended:
		default:
			if n := 0; a.ID == "step-1" && scan(a.Owner, "user-%d", &n) && n < failing {
				return http.StatusInternalServerError
			}
		}
		return http.StatusOK
	})
	notify := "notify --webhook " + in.url
	members, notifiers := []*fleet.Process{r.join("a", ""), r.join("b", "")}, []*fleet.Process{r.start(notify), r.start(notify)}
	for step := range steps {
		for owner := range owners {
			r.trade(fmt.Sprintf("S%d-%d", step, owner), 100)
		}
		switch step {
		case 3, 9:
			members[0].Kill()
			members = append(members[1:], r.start("evaluate"))
		case 5:
			r.run("reshard --shards 7")
		case 2, 7:
			notifiers[0].Kill()
			notifiers = append(notifiers[1:], r.start(notify))
		}
		in.await(t, (step+1)*(owners-failing)+failing)
		r.AwaitCaughtUp()
	}
	close(mended)
	for _, p := range notifiers {
		p.Stop()
	}
	r.run("notify dead retry --all") // a drain does not wait for what has failed five times
	r.run(notify + " --drain")
	in.await(t, steps*owners)
	for owner, got := range in.accepted {
		if !slices.Equal(got, want) {
			t.Errorf("%s got %v", owner, got)
		}
	}
}

func scan(text, format string, n *int) bool {
	_, err := fmt.Sscanf(text, format, n)
	return err == nil
}

// BenchmarkOwnersAreServed times from a tick that fires a rule of each of 2,000 owners, until a webhook of 50 ms has all.
func BenchmarkOwnersAreServed(b *testing.B) {
	const owners = 2000
	r := newRig(b, "")
	in := newInbox(b, func(ticker.Alert) int {
		<-time.After(50 * time.Millisecond)
		return http.StatusOK
	})
	r.join("a", "")
	r.start("notify --webhook " + in.url)
	for turn := 1; b.Loop(); turn++ {
		b.StopTimer()
		var rules strings.Builder
		for owner := range owners {
			fmt.Fprintf(&rules, `{"symbol":"BBCA","when":"above","price":%d,"owner":"user-%d","id":"%[1]d-%[2]d"}`+"\n", turn, owner)
		}
		r.addRules(rules.String())
		b.StartTimer()
		r.trade("BBCA", turn)
		in.await(b, turn*owners)
	}
}
