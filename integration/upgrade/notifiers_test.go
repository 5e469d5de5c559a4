//go:build unix

package upgrade_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	toStream        = "notify --drain --stream fired"
	candlesToStream = "notify --drain --of candles --stream closed"
	quotesToStream  = "notify --drain --of quotes --every 50ms --stream quoted"
	// refusedRule is the rule "BBRI above 9100", whose only alert the webhook refuses at first.
	refusedRule = "rule-3"
)

// notifiers are the readers of the market's outputs. Each keeps its place, and so gets every result once.
type notifiers struct {
	*rig
	creator build
	webhook string
	// seen has the event IDs of the alerts that the creator showed, and cursor is a pipe's place after them.
	seen   []string
	cursor string

	mu       sync.Mutex
	mended   bool
	accepted []string
}

func newNotifiers(r *rig) *notifiers {
	n := &notifiers{rig: r}
	server := httptest.NewServer(n)
	r.Cleanup(server.Close)
	n.webhook = "notify --drain --webhook " + server.URL
	return n
}

func (n *notifiers) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	n.mu.Lock()
	defer n.mu.Unlock()
	var alert row
	err := json.NewDecoder(req.Body).Decode(&alert)
	if err != nil || alert["id"] == refusedRule && !n.mended {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	n.accepted = append(n.accepted, alert.text("event_id"))
}

func (n *notifiers) create(b build) {
	n.creator = b
	n.seen = column(n.rows(b, "alert fired"), "event_id")
	n.deliver(b)
	if b.format >= 2 {
		piped := n.rows(b, "tail --of alerts --cursor start")
		n.cursor = piped[len(piped)-1].text("cursor")
	}
}

// requests returns how many records they have sent to the market: the notifier of quotes asks for each state's.
func (n *notifiers) requests() int {
	if n.creator.format < 2 {
		return 0
	}
	return len(symbols) + 1 // BBNI has a rule
}

func (n *notifiers) deliver(b build) {
	n.run(b, toStream)
	n.run(b, n.webhook)
	if n.creator.format >= 2 {
		n.run(b, quotesToStream)
		n.run(b, candlesToStream)
	}
}

func (n *notifiers) finish() {
	b := n.present
	n.mend()
	n.run(b, "notify dead retry --all")
	member := n.start(b, n.evaluate("")) // which quotes need
	n.deliver(b)
	member.Stop()

	fired := column(n.rows(b, "alert fired"), "event_id")
	n.wantList("the event IDs in the stream", column(n.entries("fired"), "event_id"), fired)
	n.wantList("the event IDs at the webhook", n.acceptedIDs(), fired)
	if n.creator.format < 2 {
		return
	}
	n.wantList("the event IDs in the pipe", n.resumePipe(), fired)

	emitted := strings.Count(n.run(b, "tail --of candles --format json"), "\n")
	got := len(n.entries("closed"))
	if got != emitted {
		n.Errorf("the stream has %d candles, want %d", got, emitted)
	}
	n.wantLatestQuotes()
}

// resumePipe returns the event IDs that the pipe has given in all. A cursor of format 2 reports a gap, and offers one before all that is kept.
func (n *notifiers) resumePipe() []string {
	const line = "tail --of alerts --cursor "
	piped, cursor := slices.Clone(n.seen), n.cursor
	if n.creator.format == 2 {
		refused := n.start(n.present, line+cursor)
		refused.Wait(1)
		_, cursor, _ = strings.Cut(refused.Stderr(), "give --cursor ")
		piped = nil
	}
	for _, record := range n.rows(n.present, line+cursor) {
		alert, _ := record["alert"].(map[string]any)
		piped = append(piped, row(alert).text("event_id"))
	}
	slices.Sort(piped)
	return piped
}

// wantLatestQuotes checks the last entry of each symbol in the stream of quotes.
func (n *notifiers) wantLatestQuotes() {
	latest := map[string]row{}
	for _, entry := range n.entries("quoted") {
		latest[entry.text("symbol")] = entry
	}
	for _, quote := range n.rows(n.present, "quotes") {
		entry := latest[quote.text("symbol")]
		if entry.text("ticks") != quote.text("ticks") || entry.text("last") != quote.text("last") {
			n.Errorf("the stream ends with the quote\n%v\nwant\n%v", entry, quote)
		}
	}
}

func (n *notifiers) mend() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.mended = true
}

func (n *notifiers) acceptedIDs() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Sorted(slices.Values(n.accepted))
}

func (r *rig) entries(stream string) (rows []row) {
	entries, err := r.rdb.XRange(r.Context(), stream, "-", "+").Result()
	must(r, err)
	for _, entry := range entries {
		rows = append(rows, entry.Values)
	}
	return rows
}

// Each stream is a topic, which the notifier of the release has created.
func TestAStreamThatIsNotConvertedAlongIsNamed(t *testing.T) {
	forOlderFormats(t, func(t *testing.T, old build) {
		const named = "notify --drain --notifier app --stream named"
		r := newRig(t, ordered)
		r.storeLittle(old)
		r.run(old, named)
		r.run(old, "orders -topic fired -shards 16 -drain bill")

		said := r.upgrade(r.present, marketTopic)
		if !strings.Contains(said, advice+" --topic fired") {
			t.Errorf("the upgrade says %q", said)
		}
		r.xadd(marketTopic, littleEntries(2*roundsADay, 3*roundsADay)...)
		r.run(r.present, r.evaluate("--drain"))
		fired := column(r.rows(r.present, "alert fired"), "event_id")
		for stream, line := range map[string]string{"fired": toStream, "named": named} {
			r.wantRefusal(line, `topic "`+stream+`"`)
			r.upgrade(r.present, stream)
			r.run(r.present, line)
			r.wantList("the event IDs in stream "+stream, column(r.entries(stream), "event_id"), fired)
		}
	})
}

func TestARepeatListsAStreamThatWasConvertedAlong(t *testing.T) {
	forOlderFormats(t, func(t *testing.T, old build) {
		r := newRig(t, ordered)
		r.storeLittle(old)
		r.upgrade(r.present, "fired")
		// To list it is the last step, before which the market's upgrade may be killed.
		if removed := r.rdb.HDel(t.Context(), "ticklane:topics", "fired").Val(); removed != 1 {
			t.Fatal("the stream was never listed")
		}
		r.upgrade(r.present, marketTopic)
		if topics := r.run(r.present, "topics"); !strings.Contains(topics, "fired") {
			t.Errorf("the topics are\n%s", topics)
		}
	})
}
