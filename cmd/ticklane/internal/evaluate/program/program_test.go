package program

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/shardtest"
)

// A rig is a member without Redis, whose handler is the fake program.
type rig struct {
	*testing.T
	*shardtest.Driver[State]
	dead []shard.DeadLetter
}

func configOf(fault string, timeout time.Duration) Config {
	return Config{
		Args: os.Args[:1], Env: []string{fakeEnv + "=" + fault, "GORACE=atexit_sleep_ms=0"},
		Processes: 2, Concurrency: 64, Timeout: timeout, ExitTime: time.Minute, Log: zap.NewNop(),
	}
}

func run(t *testing.T, fault string, timeout time.Duration, test func(*rig)) error {
	return runWith(t, configOf(fault, timeout), test)
}

func runWith(t *testing.T, c Config, test func(*rig)) error {
	return Run(t.Context(), c, func(_ context.Context, handle shard.BatchHandler[State]) (err error) {
		r := &rig{T: t}
		r.Driver, err = shardtest.NewBatches(t.Context(), handle, shard.WithAttempts(1), shard.SkipDead(),
			shard.OnDead(func(l shard.DeadLetter) { r.dead = append(r.dead, l) }))
		if err == nil {
			defer r.Close()
			test(r)
		}
		return err
	})
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// send takes records as "key=value".
func (r *rig) send(pairs ...string) {
	r.Helper()
	var records []shardtest.Record
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		records = append(records, shardtest.Record{Key: key, Value: []byte(value)})
	}
	r.must(r.Send(records...))
}

func (r *rig) wantStates(want map[string]State) {
	r.Helper()
	if got, err := r.States(); err != nil || !maps.Equal(got, want) {
		r.Errorf("the states are %.200q, %v; want %.200q", got, err, want)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if got := fmt.Sprint(err); !strings.Contains(got, part) {
		t.Errorf("got the error %.400q, want %q in it", got, part)
	}
}

func TestABadRecordIsADeadLetterAlone(t *testing.T) {
	const short, long = time.Second, time.Minute
	for fault, c := range map[string]struct {
		timeout time.Duration
		reason  string
	}{
		"exits":                {long, "exit status 3, and its stderr had `ValueError: bad`"},
		"prints hello":         {long, "not a JSON object (print logs to stderr): `hello`"},
		`prints {"level":1}`:   {long, `unknown field "level"`},
		`prints {"state":`:     {long, "it is not JSON"},
		`prints {"key":"z"}`:   {long, "for a key that had no call"},
		`prints {"state":"x"}`: {long, `it lacks the call's "key"`},
		"never ends its line":  {long, "more than 16 MiB: `[[["},
		"hangs":                {short, "did not reply within 1s to `{\"key\":\"c\""},
		"skips":                {short, "did not reply within 1s"},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			err := run(t, fault, c.timeout, func(r *rig) {
				r.send("a=1", "b=1", "c=1", "d=1")
				r.send("a=2", "b=2", "c=bad", "d=2", "c=3", "e=1")
				r.must(r.Advance(time.Minute))
				r.wantStates(map[string]State{"a": `"a1 a2 "`, "b": `"b1 b2 "`, "c": `"c1 c3 "`, "d": `"d1 d2 "`, "e": `"e1 "`})
				if len(r.dead) != 1 || r.dead[0].ID.Minor != 7 {
					t.Fatalf("the dead letters are %.300v", r.dead)
				}
				wantError(t, r.dead[0].Err, c.reason)
			})
			wantError(t, err, "<nil>")
		})
	}
}

func TestAReplyThatIsHeldBackIsExplained(t *testing.T) {
	for fault, reason := range map[string]string{"does not flush": "may not flush", "forgets the newline": "with a newline"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			wantError(t, run(t, fault, time.Second, func(r *rig) {
				r.send("a=1")
				r.send("a=bad")
				r.must(r.Advance(time.Minute))
				wantError(t, fmt.Errorf("%v", r.dead), reason)
			}), "<nil>")
		})
	}
}

func TestALateReplyEndsTheRun(t *testing.T) {
	err := run(t, "replies again at its end", time.Minute, func(r *rig) { r.send("a=1") })
	wantError(t, err, "a reply too many")
}

func TestASecondReplyEndsTheRunAmidOtherCalls(t *testing.T) {
	c := configOf(`prints {"key":"a"}`, time.Minute)
	c.Processes = 1
	wantError(t, runWith(t, c, func(r *rig) { r.send("a=1", "b=bad") }), "a reply too many")
}

func TestABrokenProgramLeavesTheRecordsWaiting(t *testing.T) {
	var records []string
	for i := range 200 {
		records = append(records, fmt.Sprint(i, "=1"))
	}
	err := run(t, "cannot start", time.Minute, func(r *rig) {
		r.send(records...)
		if len(r.dead) > 0 {
			t.Errorf("the dead letters are %v", r.dead)
		}
	})
	wantError(t, err, "exit status 1, and its stderr had `SyntaxError: no such luck`")

	err = run(t, "always exits", time.Minute, func(r *rig) {
		r.send(records...)
		r.must(r.Advance(5 * time.Second))
		if len(r.dead) > firstCredit+5 { // five more take 31 s
			t.Errorf("there are %d dead letters", len(r.dead))
		}
	})
	wantError(t, err, "<nil>")
}

func TestTheBreakerBlamesEverMoreRarely(t *testing.T) {
	b, blamed := newBreaker(), 0
	b.earn(1_000_000)
	for second := range int64(86_400) {
		for b.spend(time.Unix(second, 0)) {
			blamed++
		}
	}
	if blamed != maxCredit+16 || !b.hopeless() {
		t.Errorf("%d were blamed in a day", blamed)
	}
	b.earn(1)
	if b.hopeless() || !b.spend(time.Time{}) {
		t.Error("an answer has earned nothing")
	}
}

func TestFullPipesDoNotBlock(t *testing.T) {
	wantError(t, run(t, "", time.Minute, func(r *rig) {
		value, want := strings.Repeat("x", 100<<10), map[string]State{}
		var records []string
		for _, key := range strings.Split("abcdefgh", "") {
			records, want[key] = append(records, key+"="+value), State(`"`+key+value+` "`)
		}
		r.send(records...)
		r.wantStates(want)
	}), "<nil>")
}

func TestAReplyTakesEffect(t *testing.T) {
	wantError(t, run(t, "obeys", time.Minute, func(r *rig) {
		r.send(`a={"state":"kept"}`, `b={"state":"1"}`, `c={"state":"1"}`, `d={}`, `h={"state": {"n": 1.10}}`,
			`e={"emit":[{"output":"o","value":"text","headers":{"h":"1"}},{"output":"o","value":{"n": 1}},{"topic":"t","key":"k","value_base64":"/w=="}]}`,
			`f={"timers":[{"name":"x","after":"1s","value":"!"},{"name":"y","after":"1s"},{"name":"y","cancel":true}]}`,
			`g={"state":1,"emit":[{"output":"o","value":1}],"error":"no","permanent":true}`)
		r.send(`a={}`, `b={"delete":true}`, `c={"state":null}`)
		r.must(r.Advance(2 * time.Second))
		r.wantStates(map[string]State{"a": `"kept"`, "h": `{"n":1.10}`, "f": `"fx! "`})
		var got []string
		for _, e := range append(r.Output("o"), r.EmittedTo("t")...) {
			got = append(got, e.Key+"="+string(e.Value)+e.Headers["h"])
		}
		if want := "e=text1 e={\"n\":1} k=\xff"; strings.Join(got, " ") != want {
			t.Errorf("emitted %q, want %q", got, want)
		}
		if len(r.dead) != 1 {
			t.Fatalf("the dead letters are %v", r.dead)
		}
		wantError(t, r.dead[0].Err, "the program reports: no")
	}), "<nil>")
}

func TestARetryComesWhenTheReplySays(t *testing.T) {
	wantError(t, Run(t.Context(), configOf("obeys", time.Minute), func(_ context.Context, handle shard.BatchHandler[State]) error {
		failed := 0
		d, err := shardtest.NewBatches(t.Context(), handle, shard.OnCommit(func(c shard.Commit) { failed += c.Failed }))
		if err != nil {
			return err
		}
		defer d.Close()
		err = errors.Join(d.Send(shardtest.Record{Key: "a", Value: []byte(`{"retry_after":"1d"}`)}), d.Advance(23*time.Hour))
		before := failed
		if err = errors.Join(err, d.Advance(2*time.Hour)); before != 1 || failed != 2 {
			t.Errorf("there were %d calls after 23 hours, and %d after 25", before, failed)
		}
		return err
	}), "<nil>")
}

func TestTheRecordsBeforeAFailureCountOnce(t *testing.T) {
	wantError(t, run(t, "obeys", time.Minute, func(r *rig) {
		r.send(`a={"emit":[{"output":"o","value":1}],"state":1}`, `a={"error":"no"}`)
		r.must(r.Advance(time.Minute))
		r.wantStates(map[string]State{"a": "1"})
		if len(r.Output("o")) != 1 || len(r.dead) != 1 || r.dead[0].ID.Minor != 2 {
			t.Errorf("the output is %v, and the dead letters are %v", r.Output("o"), r.dead)
		}
	}), "<nil>")
}

func TestKeysThatReadAlikeKeepTheirOwnStates(t *testing.T) {
	c := configOf("", time.Minute)
	c.Processes = 1
	wantError(t, runWith(t, c, func(r *rig) {
		r.send("\xfe=1", "\xff=2")
		r.wantStates(map[string]State{"\xfe": "\"\ufffd1 \"", "\xff": "\"\ufffd2 \""})
	}), "<nil>")
}
