package main

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/evaluate"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// series is the pattern of a sample of the default group.
func series(name, value string) string {
	return `^ticklane_` + name + `\{group="evaluators",topic="market-updates"\} ` + value + `$`
}

func TestMetricsCountWhatAMemberDid(t *testing.T) {
	for _, mode := range []string{evaluate.Ordered, evaluate.Competing} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, redistest.Addr(t))
			_, url := r.listen("evaluate --shards 2 --mode " + mode)
			r.poll(url+"/readyz", "^ok")
			r.run("alert add BBCA above 1")
			r.run("generate --ticks 300 --plain")
			r.xadd("symbol", "BBCA", "price", "1", "event_id", "once")
			r.xadd("symbol", "BBCA", "price", "1", "event_id", "once")
			r.xadd("symbol", "BBCA", "price", "cheap")
			for name, value := range map[string]string{"handled_total": "302", "duplicates_total": "1", "dead_letters": "1", "lag_records": "0"} {
				r.poll(url+"/metrics", series(name, value))
			}
			metrics := r.poll(url+"/metrics", `^ticklane_handle_seconds_count\{.*kind="rule".*\} 1$`)
			r.want(metrics, series("members", "1"), series("errors_total", "0"), series("latency_seconds_count", `30\d`),
				`^ticklane_published_total\{.*shard="plain".*\} 303$`, `^ticklane_handle_seconds_count\{.*kind="tick".*\} [1-9]`)
			if strings.Contains(metrics, "BBCA") {
				t.Error("a key is a label")
			}
		})
	}
}

func TestMetricsCountFailures(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Addr(t))
	_, url := r.listen("evaluate --shards 1 --delay 1h --timeout 1ms --attempts 2 --on-dead skip")
	r.run("generate --ticks 1")
	r.poll(url+"/metrics", series("dead_total", "1"))
	r.want(r.poll(url+"/metrics", series("errors_total", "2")), series("retries_total", "1"), series("handled_total", "0"), series("shards_owned", "1"))
}

func TestANotifierIsMonitored(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Addr(t))
	r.run("alert add BBCA above 1 --shards 1")
	r.run("generate --ticks 1 --symbols 1")
	_, url := r.listen("notify --stream fired --notifier desk")
	if status, _ := r.ask("GET", url+"/readyz", ""); status != http.StatusServiceUnavailable {
		t.Errorf("before its group exists, /readyz answered %d", status)
	}
	r.run("evaluate --drain")
	r.poll(url+"/readyz", "^ok")
	r.poll(url+"/metrics", `^ticklane_handle_seconds_count\{group="desk",kind="alert",topic="market-updates/evaluators/alerts"\} 1$`)
	r.poll(url+"/metrics", `^ticklane_lag_records\{group="desk".* 0$`)
}

func TestProbes(t *testing.T) {
	t.Parallel()
	addr := redistest.Addr(t)
	link := redistest.NewLink(t, addr)
	r := newRig(t, addr)
	_, owner := r.listen("evaluate --shards 1 --lease 1m")
	r.poll(owner+"/metrics", series("shards_owned", "1"))
	_, spare := r.listen("evaluate --redis redis://" + link.Addr)
	r.want(r.poll(spare+"/metrics", series("members", "2")), series("shards_owned", "0"))
	r.poll(spare+"/readyz", "^ok")

	link.Cut()
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusServiceUnavailable} {
		if got, _ := r.ask("GET", spare+path, ""); got != want {
			t.Errorf("without Redis, %s answered %d, want %d", path, got, want)
		}
	}
	r.poll(spare+"/metrics", series("redis_up", "0"))
	link.Heal()
	r.poll(spare+"/readyz", "^ok")
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	const folder = "../../docs/deploy/"
	promtool := lookPath(t, "promtool")
	r := newRig(t, redistest.Addr(t))
	_, url := r.listen("evaluate --shards 1")
	metrics := r.poll(url+"/metrics", series("redis_up", "1"))
	for _, args := range [][]string{{"test", "rules", folder + "alerts_test.yaml"}, {"check", "metrics"}} {
		cmd := exec.Command(promtool, args...)
		cmd.Stdin = strings.NewReader(metrics)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %v\n%s", cmd, err, out)
		}
	}
	rules, err := os.ReadFile(folder + "alerts.yaml")
	r.must(err)
	for _, name := range regexp.MustCompile(`ticklane_\w+`).FindAllString(string(rules), -1) {
		r.want(metrics, "^"+name+`\{`)
	}
}

func TestAWatchOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	addr := redistest.Addr(t)
	link := redistest.NewLink(t, addr)
	r := newRig(t, addr)
	r.run("evaluate --shards 1 --drain")
	watch := r.start("status --watch --redis redis://" + link.Addr)
	r.await(watch, "Lag: +0 records")
	link.Cut()
	r.await(watch, `topic "market-updates": `)
	r.run("generate --ticks 7")
	link.Heal()
	r.await(watch, "Lag: +7 records")
}
