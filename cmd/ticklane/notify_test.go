package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// fire makes one alert of BBCA fire, and one of TLKM.
func (r *rig) fire() {
	for _, symbol := range []string{"BBCA", "TLKM"} {
		r.run("alert add " + symbol + " above 1 --id up --shards 1")
		r.xadd("symbol", symbol, "price", "2", "time", "2025-02-21T02:00:00Z")
	}
	r.run("evaluate --drain")
}

func TestDrainTellsOfRejectedAlerts(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if body, _ := io.ReadAll(req.Body); req.URL.Path != "/picky" || strings.Contains(string(body), "BBCA") {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	r := newRig(t, redistest.Addr(t))
	r.fire()

	all := r.start("notify --drain --webhook " + server.URL + "/hunter2")
	if all.Wait() == nil || strings.Contains(all.String(), "hunter2") {
		t.Errorf("it exited with 0 or showed the URL:\n%s", all)
	}
	r.want(all.String(), `^ticklane: the webhook accepted no alert.*401 Unauthorized.*2 dead letters`)
	r.want(r.run("notify --drain --notifier picky --webhook "+server.URL+"/picky"), `^Warning: notifier "picky" has 1 dead letter`)
	r.want(r.run("notify --drain --webhook "+server.URL), `^Warning: notifier "webhook" has 2 dead letters`)

	r.want(r.run("notify dead list"), `alert of rule up: above 1 at 2, 2025-02-21T02:00:00Z$`)
	r.want(r.run("notify dead list --format json"), `"value":"[^"]+".*"alert":\{"event_id":"\w{32}","id":"up","symbol":"BBCA"`)
}

func TestEveryWriterCanWaitForReplicas(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.NewPair(t).Master.Addr, "TICKLANE_WRITE_TOKEN=secret")
	r.fire()
	waits := func(what string, write func()) {
		r.must(r.rdb.ConfigResetStat(t.Context()).Err())
		write()
		if !strings.Contains(r.rdb.Info(t.Context(), "commandstats").Val(), "cmdstat_wait:") {
			t.Errorf("%s did not wait", what)
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	for _, line := range []string{"notify --drain --webhook " + server.URL, "notify --drain --stream fired", "alert remove BBCA up"} {
		waits(line, func() { r.run(line + " --wait-replicas 1") })
	}
	_, url := r.listen("serve --wait-replicas 1")
	waits("serve", func() { r.ask("DELETE", url+"/alerts/BBCA/up", "", "Authorization", "Bearer secret") })
}
