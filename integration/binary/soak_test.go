//go:build unix

package binary_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

var (
	soakFor    = flag.Duration("soak.for", 10*time.Second, "how long the soak feeds its market")
	soakMemory = flag.String("soak.memory", "5mb", "the maxmemory of the soak's Redis")
)

// Each symbol's price crosses its rule's level at every soakPeriod of its ticks.
const soakSymbols, soakPeriod, soakRate = 100, 200, 10_000

func soakTick(n int) []string {
	price := 99 + n/soakSymbols/soakPeriod%2*2
	return []string{"symbol", "S" + strconv.Itoa(n%soakSymbols), "price", strconv.Itoa(price), "size", "1", "venue", "a text that makes an entry of the usual size"}
}

// The first stage passes each tick's price on, and the second counts and adds them.
const (
	relayProgram = `{key, emit: [.records[] | select(.addressed | not) | {topic: "second", value: .price}]}`
	sumProgram   = `{key, state: [(.state[0] + (.records | length)), (.state[1] + ([.records[].value | tonumber] | add))]}`
)

// A market is fed by XADD while its members come and go, on a server that cannot hold what piles up meanwhile.
func TestSoakOnASmallServer(t *testing.T) {
	t.Parallel()
	r := newSmallServer(t, *soakMemory)
	var alerts sync.Map
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { alerts.Store(req.Header.Get("Idempotency-Key"), true) }))
	defer hook.Close()
	jq := func(program string) *exec.Cmd { return exec.Command("jq", "-c", "--unbuffered", program) }
	if jq("").Err != nil {
		redistest.Skip(t, "jq")
	}
	members := []func(flags string) *exec.Cmd{
		func(flags string) *exec.Cmd { return r.command("evaluate " + flags) },
		func(flags string) *exec.Cmd { return r.runs("--group relay "+flags, jq(relayProgram)) },
		func(flags string) *exec.Cmd { return r.runs("--topic second --group sums "+flags, jq(sumProgram)) },
		func(flags string) *exec.Cmd { return r.command("notify "+flags+" --webhook", hook.URL) },
	}
	for symbol := range soakSymbols {
		r.run(fmt.Sprintf("alert add S%d crosses 100", symbol))
	}
	drainAll := func() {
		for _, member := range members {
			fleet.Start(t, member("--drain")).Wait(0)
		}
	}
	drainAll()

	// In every other phase some are away: each in turn, and then all.
	const phases = 10
	running, ticks, refused := make([]*fleet.Process, len(members)), 0, 0
	for phase := range phases + 1 {
		for i, member := range members {
			away := phase%2 == 1 && (phase/2 == i || phase/2 == len(members))
			if away && running[i] != nil {
				running[i].Kill()
				running[i] = nil
			} else if !away && running[i] == nil {
				running[i] = fleet.Start(t, member(""))
			}
		}
		began, before := time.Now(), ticks
		for pace := time.Tick(time.Second * 5 * soakSymbols / soakRate); phase < phases && time.Since(began) < *soakFor/phases; <-pace {
			if r.addTicks(ticks, 5*soakSymbols, soakTick) {
				ticks += 5 * soakSymbols
			} else {
				refused++
			}
		}
		t.Logf("phase %d: %d ticks, %d refusals so far, %.1f MiB used", phase, ticks-before, refused, redistest.Figure(t, r.rdb, "Memory", "used_memory")/(1<<20))
	}
	drainAll()
	t.Logf("the peak was %.1f MiB", redistest.Figure(t, r.rdb, "Memory", "used_memory_peak")/(1<<20))

	each, sum := ticks/soakSymbols, 0
	for n := 0; n < ticks; n += soakSymbols {
		price, _ := strconv.Atoi(soakTick(n)[3])
		sum += price
	}
	sums, quotes := r.states("--topic second --group sums"), r.states("")
	for symbol := range soakSymbols {
		var q struct {
			Ticks      int
			OutOfOrder int `json:"out_of_order"`
		}
		name := "S" + strconv.Itoa(symbol)
		r.must(json.Unmarshal([]byte(quotes[name]), &q))
		if want := fmt.Sprintf("[%d,%d]", each, sum); sums[name] != want || q.Ticks != each || q.OutOfOrder > 0 {
			t.Fatalf("%s has the sums %s and the quote %s, want %s", name, sums[name], quotes[name], want)
		}
	}
	delivered := 0
	for range alerts.Range {
		delivered++
	}
	if want := (each - 1) / soakPeriod * soakSymbols; delivered != want || want == 0 {
		t.Errorf("%d of %d alerts were delivered", delivered, want)
	}
}
