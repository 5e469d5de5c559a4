package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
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
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	defer server.Close()
	r := newRig(t, redistest.Addr(t))
	r.fire()

	all := r.start("notify --drain --webhook " + server.URL + "/hunter2")
	if all.Wait() == nil || strings.Contains(all.String(), "hunter2") {
		t.Errorf("it exited with 0 or showed the URL:\n%s", all)
	}
	r.want(all.String(), `^ticklane: the webhook accepted no alert.*400 Bad Request.*2 dead letters`)
	r.want(r.run("notify --drain --notifier picky --webhook "+server.URL+"/picky"), `^Warning: notifier "picky" has 1 dead letter`)
	r.want(r.run("notify --drain --webhook "+server.URL), `^Warning: notifier "webhook" has 2 dead letters`)

	r.want(r.run("notify dead list"), `alert of rule up: above 1 at 2, 2025-02-21T02:00:00Z$`)
	r.want(r.run("notify dead list --format json"), `"value":"[^"]+".*"alert":\{"event_id":"\w{32}","id":"up","symbol":"BBCA"`)
}

// A door is a webhook that answers with a status, which can be another for BBCA, and counts what it accepts.
type door struct {
	URL                      string
	status, ofBBCA, accepted atomic.Int64
}

func newDoor(t *testing.T, status, ofBBCA int64) *door {
	d := new(door)
	d.answer(status, ofBBCA)
	// Others are answered after BBCA has come. Were they done before, its refusal would rightly pass for that of all.
	hasCome, come := context.WithCancel(t.Context())
	t.Cleanup(come)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		status := d.status.Load()
		if body, _ := io.ReadAll(req.Body); strings.Contains(string(body), "BBCA") {
			status = d.ofBBCA.Load()
			come()
		}
		<-hasCome.Done()
		if status == http.StatusOK {
			d.accepted.Add(1)
		}
		w.WriteHeader(int(status))
	}))
	t.Cleanup(server.Close)
	d.URL = server.URL
	return d
}

func (d *door) answer(status, ofBBCA int64) {
	d.status.Store(status)
	d.ofBBCA.Store(ofBBCA)
}

func TestADrainFailsUntilTheWebhookHasHealed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		status, ofBBCA int64
		says           string
	}{
		"for one symbol":     {200, 500, `^ticklane: the drain has left 1 record unhandled`},
		"refusing one":       {200, 404, `^ticklane: the drain has left 1 record unhandled`},
		"with a wrong token": {401, 401, `^ticklane: the drain has left records undelivered.*401 Unauthorized`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, hook := newRig(t, redistest.Addr(t)), newDoor(t, c.status, c.ofBBCA)
			r.fire()
			drain := r.start("notify --drain --webhook " + hook.URL)
			if drain.Wait() == nil {
				t.Errorf("it exited with 0:\n%s", drain)
			}
			r.want(drain.String(), c.says)
			hook.answer(200, 200)
			r.run("notify --drain --webhook " + hook.URL)
			if n := hook.accepted.Load(); n != 2 {
				t.Errorf("%d of 2 alerts were delivered", n)
			}
		})
	}
}

func TestAWrongTokenHoldsTheNotifier(t *testing.T) {
	t.Parallel()
	r, hook := newRig(t, redistest.Addr(t)), newDoor(t, 401, 401)
	r.fire()
	_, url := r.listen("notify --webhook " + hook.URL)
	redistest.Eventually(t, "the list tells of it", func() bool { return strings.Contains(r.run("notify list"), "held: the webhook answered 401") })
	r.want(r.run("notify list --format json"), `"lag":2,"handled":0,"dead":0`)
	if status, answer := r.ask("GET", url+"/readyz", ""); status != http.StatusServiceUnavailable || !strings.Contains(answer, "401") {
		t.Errorf("readiness is %d %s", status, answer)
	}

	// Another URL under the same name would get only some of the alerts.
	second := r.start("notify --webhook " + hook.URL + "/other")
	if second.Wait() == nil {
		t.Error("a second webhook has joined the first one's notifier")
	}
	r.want(second.String(), `give a second webhook its own --notifier`)

	hook.answer(200, 200)
	r.poll(url+"/readyz", "^ok")
	redistest.Eventually(t, "it has healed", func() bool {
		return hook.accepted.Load() == 2 && !strings.Contains(r.run("notify list"), "held")
	})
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
