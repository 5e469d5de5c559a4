//go:build unix

package upgrade_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

const (
	toStream        = "notify --drain --stream fired"
	candlesToStream = "notify --drain --of candles --stream closed"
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

func (n *notifiers) deliver(b build) {
	n.run(b, toStream)
	n.run(b, n.webhook)
	if n.creator.format >= 2 {
		n.run(b, candlesToStream)
	}
}

func (n *notifiers) finish() {
	b := n.present
	n.mend()
	n.run(b, "notify dead retry --all")
	n.deliver(b)

	fired := column(n.rows(b, "alert fired"), "event_id")
	n.wantList("the event IDs in the stream", column(n.entries("fired"), "event_id"), fired)
	n.wantList("the event IDs at the webhook", n.acceptedIDs(), fired)
	if n.creator.format < 2 {
		return
	}
	piped := slices.Clone(n.seen)
	for _, record := range n.rows(b, "tail --of alerts --cursor "+n.cursor) {
		alert, _ := record["alert"].(map[string]any)
		piped = append(piped, row(alert).text("event_id"))
	}
	slices.Sort(piped)
	n.wantList("the event IDs in the pipe", piped, fired)

	emitted := strings.Count(n.run(b, "tail --of candles --format json"), "\n")
	got := len(n.entries("closed"))
	if got != emitted {
		n.Errorf("the stream has %d candles, want %d", got, emitted)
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

func (n *notifiers) entries(stream string) (rows []row) {
	entries, err := n.rdb.XRange(n.Context(), stream, "-", "+").Result()
	must(n, err)
	for _, entry := range entries {
		rows = append(rows, entry.Values)
	}
	return rows
}
