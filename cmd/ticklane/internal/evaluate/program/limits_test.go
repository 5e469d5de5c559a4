package program

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/shardtest"
)

// tallies runs the sleeper on some records, and returns what it has seen.
func tallies(t *testing.T, c Config, records ...string) map[string]tally {
	all := map[string]tally{}
	c.Processes = 1
	wantError(t, runWith(t, c, func(r *rig) {
		r.send(records...)
		states, err := r.States()
		r.must(err)
		for key, state := range states {
			var one tally
			r.must(json.Unmarshal([]byte(state), &one))
			all[key] = one
		}
		if len(r.dead) > 0 {
			t.Errorf("the dead letters are %v", r.dead)
		}
	}), "<nil>")
	return all
}

func numbered(n int, value string) (records []string) {
	for i := range n {
		records = append(records, fmt.Sprint(i, "=", value))
	}
	return records
}

func TestASlowKeyHoldsUpNoOther(t *testing.T) {
	// The first record ends only once the last has begun, which is three batches later.
	records := slices.Concat([]string{"slow=held", "slow=0s"}, numbered(3000, "0s"), []string{"release=0s"})
	if got := tallies(t, configOf("sleeps at once", time.Minute), records...); len(got) != 3002 || !slices.Equal(got["slow"].Calls, []int{1, 1}) {
		t.Errorf("%d keys have a state, and the slow one's is %+v", len(got), got["slow"])
	}
}

func TestOtherCallsGoOnTogetherAfterATimeOut(t *testing.T) {
	c := configOf("sleeps at once", 2*time.Second)
	c.Processes, c.Concurrency = 1, 2
	wantError(t, runWith(t, c, func(r *rig) {
		r.send("first=0s")
		r.send("hangs=1h", "waits=held", "release=0s") // the last has no room until the first has timed out
		if states, _ := r.States(); len(states) != 3 || len(r.dead) != 1 {
			t.Errorf("the states are %v, and the dead letters %v", states, r.dead)
		}
	}), "<nil>")
}

func TestTheConcurrencyBoundsTheCallsInFlight(t *testing.T) {
	c := configOf("sleeps at once", time.Minute)
	c.Concurrency = 5
	var busiest int64
	for _, one := range tallies(t, c, numbered(60, "10ms")...) {
		busiest = max(busiest, one.Busy)
	}
	if busiest < 2 || busiest > 5 {
		t.Errorf("%d calls ran at once", busiest)
	}
}

func TestOnlyTheLastOfTheCallsThatGoTogetherHasNoMore(t *testing.T) {
	if got := tallies(t, configOf("sleeps in turn", time.Minute), numbered(3, "0s")...); !got["0"].More || !got["1"].More || got["2"].More {
		t.Errorf("the program has seen %+v", got)
	}
}

func TestAKeysCallsBeginSmallAndGrow(t *testing.T) {
	got := tallies(t, configOf("sleeps in turn", time.Hour), slices.Repeat([]string{"a=0s"}, 100)...)["a"].Calls
	total := 0
	for _, records := range got {
		total += records
	}
	if got[0] != 1 || slices.Max(got) < 5 || total != 100 {
		t.Errorf("the calls had %v records", got)
	}
}

func TestCallsAreSizedByTheirTime(t *testing.T) {
	for each, want := range map[time.Duration]int{time.Microsecond: 240, 100 * time.Millisecond: 20, 5 * time.Second: 1} {
		s, c := newSizes(&Config{Timeout: 30 * time.Second}), &call{KeyBatch: shard.KeyBatch[State]{Key: "k", Records: make([]*shard.Record, 1000)}}
		for range 100 {
			c.size = s.next(c)
			s.enter(c, time.Duration(c.size)*each)
		}
		if c.size != want {
			t.Errorf("a call has %d records of %v each, want %d", c.size, each, want)
		}
	}
}

func TestTheWindowFollowsTheProgram(t *testing.T) {
	for name, c := range map[string]struct {
		took        func(inFlight int) time.Duration
		least, most int
	}{
		"quick, in turn": {func(n int) time.Duration { return time.Duration(n) * time.Microsecond }, 512, 512},
		"slow, in turn":  {func(n int) time.Duration { return time.Duration(n) * 100 * time.Millisecond }, 8, 14},
		"slow, at once":  {func(int) time.Duration { return 5 * time.Second }, 512, 512},
	} {
		w := newWindow(512, time.Second)
		w.enter(time.Millisecond, false, false)
		for range 1000 {
			w.enter(c.took(w.size), false, true)
		}
		if w.size < c.least || w.size > c.most {
			t.Errorf("%s: the window is %d", name, w.size)
		}
		w.enter(time.Minute, true, true)
		if w.size != 512 {
			t.Errorf("%s: after a reply out of turn the window is %d", name, w.size)
		}
	}
}

func TestATimerCountsFromItsOwnRecordInABacklog(t *testing.T) {
	for _, warmUp := range []int{0, trustAfter} {
		wantError(t, run(t, "sets a timer", time.Minute, func(r *rig) {
			r.send(numbered(warmUp, "x")...)
			var records []shardtest.Record
			start := r.Now().Add(-time.Minute)
			for i, value := range []string{"cart", "created", "note", "paid"} {
				records = append(records, shardtest.Record{Key: "k", Value: []byte(value), Time: start.Add([]time.Duration{0, 50, 850, 2450}[i] * time.Millisecond)})
			}
			r.must(r.Send(records...))
			if got, err := r.States(); err != nil || got["k"] != `"kcart kcreated knote kunpaid kpaid "` {
				t.Errorf("after %d calls the state is %s, %v", warmUp, got["k"], err)
			}
		}), "<nil>")
	}
}
