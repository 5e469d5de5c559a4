package program

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/shardtest"
	"github.com/ticklane/ticklane/ticker"
)

func TestTheLineOfACall(t *testing.T) {
	stored := time.Date(2025, 2, 21, 2, 0, 0, 50_000_000, time.UTC)
	tick := (&ticker.Tick{Price: ticker.Int(9875), Size: ticker.Int(100), Time: stored.Unix()*1e9 + 1e9, HasTime: true}).AppendValue(nil)
	const start, at = `{"key":"k","state":null,"records":[{"id":"1-1","origin":"1-1","time":"2025-02-21T02:00:`, `00.05Z",`
	for _, c := range []struct {
		market bool
		record shardtest.Record
		want   string
	}{
		{true, shardtest.Record{Value: tick}, `01Z","price":"9875","size":"100"`},
		{false, shardtest.Record{Value: tick}, `01Z","price":"9875","size":"100","value_base64":"` + base64.StdEncoding.EncodeToString(tick) + `"`},
		{false, shardtest.Record{Value: []byte("ABCD")}, at + `"value":"ABCD"`},       // which decodes as a tick
		{false, shardtest.Record{Value: []byte("ABC\n")}, at + `"value":"ABC\u000a"`}, // as does this, of 1970
		{true, shardtest.Record{Value: []byte{0xff}}, at + `"value_base64":"/w=="`},
		{false, shardtest.Record{IdempotencyKey: "e", Headers: map[string]string{"h": "\n"}}, at + `"value":"","event_id":"e","headers":{"h":"\u000a"}`},
		{false, shardtest.Record{Fields: map[string]string{"id": "7", "raw": "\xff"}}, at + `"fields":{"id":"7"},"fields_base64":{"raw":"/w=="}`},
		{false, shardtest.Record{Fields: map[string]string{"n": "", "value": "v"}}, at + `"value":"v","fields":{"n":"","value":"v"}`},
	} {
		e := encoder{market: c.market}
		d, err := shardtest.NewBatches(t.Context(), func(_ context.Context, keys []shard.KeyBatch[State]) error {
			e.line(keys[0], false)
			keys[0].Records[0].DeleteState()
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		c.record.Key, c.record.Time = "k", stored
		if err, want := d.Send(c.record), start+c.want+"}]}\n"; err != nil || string(e.buf) != want {
			t.Errorf("got %s%v, want\n%s", e.buf, err, want)
		}
		d.Close()
	}
}

func FuzzTextAndTimeAreReadBack(f *testing.F) {
	f.Add("a\"b\\c\x00\n\u0085\u2028é😀\xff", int64(1))
	f.Add("", int64(-1_500_000_000))
	f.Fuzz(func(t *testing.T, text string, nanos int64) {
		var e encoder
		at := time.Unix(0, nanos).UTC()
		e.text("[", asText(text))
		e.time(",", at)
		e.raw("]")
		var got [2]string
		if err := json.Unmarshal(e.buf, &got); err != nil || got != [2]string{asText(text), at.Format(time.RFC3339Nano)} || strings.ContainsAny(string(e.buf), "\n\u0085\u2028") {
			t.Errorf("%q is read as %q, %v", e.buf, got, err)
		}
	})
}

func TestWhatIsNoReply(t *testing.T) {
	for line, reason := range map[string]string{
		"":                                 "not a JSON object",
		"{}":                               `lacks the call's "key"`,
		`{"key":"k","retry_after":"soon"}`: "not a duration",
		`{"key":"k","error":"","permanent":true,"retry_after":"1w"}`: "both",
		"null":                                  "not a JSON object",
		"{}{}":                                  "more follows",
		`{"state":NaN}`:                         "not JSON",
		"{\"state\":\"\xff\"}":                  "not UTF-8",
		`{"emit":{}}`:                           `"emit" cannot be a JSON object`,
		`{"key":"k","emit":[{"value":1}]}`:      `either "output" or "topic"`,
		`{"key":"k","emit":[{"output":"o"}]}`:   `either "value" or`,
		`{"key":"k","timers":[{"name":"t"}]}`:   `one of "at"`,
		`{"timers":[{"name":"t","at":"soon"}]}`: "not a time",
		`{"timers":[{"name":"t","after":30}]}`:  `"timers.after" cannot be a JSON number`,
		`{"key":"k","permanent":true}`:          `no "error"`,
		`{"key":"k","delete":true,"state":1}`:   "both",
	} {
		wantError(t, new(reply).parse([]byte(line)), reason)
	}
}

func TestAStateDoesNotEndTheLine(t *testing.T) {
	const want = `["é\u0085","\u2028\\\u2029",1.10]`
	var e encoder
	state := State("[\"é\u0085\",\"\u2028\\\\\u2029\",1.10]")
	if got := string(e.line(shard.KeyBatch[State]{Key: "k", State: &state}, false)); !strings.Contains(got, want) {
		t.Errorf("got %+q, want %s in it", got, want)
	}
}

func TestTheErrorAboutALongFieldIsShort(t *testing.T) {
	_, err := line{text: []byte(`{"` + strings.Repeat("x", 1<<20) + `":1}`)}.reply()
	wantError(t, err, "unknown field")
	if len(err.Error()) > 3*maxQuoted {
		t.Errorf("the error has %d bytes", len(err.Error()))
	}
}
