package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// fails runs a command line that must not exit with 0.
func (r *rig) fails(line string) string {
	r.Helper()
	p := r.start(line)
	if p.Wait() == nil {
		r.Errorf("ticklane %s exited with 0:\n%s", line, p)
	}
	return p.String()
}

func TestAMemberReadsItsRenewedPassword(t *testing.T) {
	t.Parallel()
	addr, file := redistest.RealAddr(t), filepath.Join(t.TempDir(), "password")
	r := newRig(t, addr)
	renew := func(password string) {
		r.must(r.rdb.ACLSetUser(t.Context(), "app", "on", "~*", "&*", "+@all", ">"+password).Err())
		r.must(os.WriteFile(file, []byte(password+"\n"), 0o600))
	}
	handles := func(price string) {
		r.xadd("symbol", "BBCA", "price", price)
		redistest.Eventually(t, "the tick is handled", func() bool { return strings.Contains(r.run("quotes --format json"), `"last":"`+price) })
	}
	renew("hunter1")
	r.run("evaluate --drain --shards 1")
	login := " --redis redis://app@" + addr + " --redis-password-file " + file
	r.run("status" + login)
	member := r.start("evaluate --log-level debug" + login)
	handles("1")

	renew("hunter2")
	r.must(r.rdb.ACLSetUser(t.Context(), "app", "<hunter1").Err())
	r.must(r.rdb.ClientKillByFilter(t.Context(), "USER", "app").Err())
	handles("2")
	if strings.Contains(member.String(), "hunter") {
		t.Errorf("it showed a password:\n%s", member)
	}
}

func TestAClusterNodeIsNoStandaloneServer(t *testing.T) {
	t.Parallel()
	var advice string
	for _, node := range redistest.NewCluster(t, "--save", "3600 1").Addrs() {
		r := newRig(t, node)
		r.want(r.fails("doctor"), `^bad +cluster .*\n +Fix: .*redis\+cluster://`)
		advice += r.fails("status")
	}
	if !strings.Contains(advice, "redis+cluster://") {
		t.Errorf("status said:\n%s", advice)
	}
}

// The server imitates the limits of ElastiCache Serverless, one at a time.
func TestDoctorFindsTheLimitsOfAServer(t *testing.T) {
	t.Parallel()
	for want, refuses := range map[string]func(command string, args []string) bool{
		`^ok +limits`:                 func(string, []string) bool { return false },
		`^bad +limits .*arguments`:    func(_ string, args []string) bool { return len(args) > 3999 },
		`^bad +limits .*TIME`:         func(command string, _ []string) bool { return command == "TIME" },
		`^ok +limits .*refuses WAIT.`: func(command string, _ []string) bool { return command == "WAIT" },
	} {
		m := miniredis.RunT(t)
		m.Server().SetPreHook(func(peer *server.Peer, command string, args ...string) bool {
			if !refuses(command, args) {
				return false
			}
			peer.WriteError("ERR not on this server")
			return true
		})
		r := newRig(t, m.Addr())
		doctor := r.start("doctor")
		_ = doctor.Wait() // the verdict is in its output
		r.want(doctor.String(), want)
	}
}

func TestTheExporterIsAListInAnyCase(t *testing.T) {
	t.Setenv("OTEL_SDK_DISABLED", "")
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "set")
	for exporter, want := range map[string]bool{"": true, "OTLP": true, "console, otlp": true, "None": false, "zipkin,console": false} {
		t.Setenv("OTEL_TRACES_EXPORTER", exporter)
		if cli.WantsTracing() != want {
			t.Errorf("%q does not give %t", exporter, want)
		}
	}
}

func TestTheScalerIgnoresAPausedGroup(t *testing.T) {
	t.Parallel()
	manifest, err := os.ReadFile("../../docs/deploy/kubernetes.yaml")
	query := regexp.MustCompile(`(?m)^ +query: (.+)$`).FindSubmatch(manifest)
	if query == nil {
		t.Fatalf("the scaler has no query: %v", err)
	}
	test := filepath.Join(t.TempDir(), "test.yaml")
	err = os.WriteFile(test, []byte(strings.ReplaceAll(`
tests:
  - interval: 1m
    input_series:
      - { series: 'ticklane_lag_records{topic="market-updates",group="evaluators"}', values: 700 900 }
      - { series: 'ticklane_paused{topic="market-updates",group="evaluators"}', values: 0 1 }
    promql_expr_test:
      - { expr: QUERY, eval_time: 0m, exp_samples: [{ value: 700 }] }
      - { expr: QUERY, eval_time: 1m, exp_samples: [{ value: 0 }] }
`, "QUERY", strconv.Quote(string(query[1])))), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(t.Context(), lookPath(t, "promtool"), "test", "rules", test).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
