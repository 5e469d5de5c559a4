//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// nginx runs the docs' configuration in front of a port, and returns its own address.
func (r *rig) nginx(port string) string {
	location, err := os.ReadFile("../../docs/deploy/nginx.conf")
	r.must(err)
	own, err := localredis.FreePort()
	r.must(err)
	dir := r.TempDir()
	temporary := ""
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		temporary += kind + "_temp_path .; "
	}
	conf := fmt.Sprintf("daemon off; master_process off; pid nginx.pid; events {} http { %s access_log off; server { listen 127.0.0.1:%s;\n%s } }",
		temporary, own, strings.Replace(string(location), ":8080", ":"+port, 1))
	r.must(os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(conf), 0o600))
	p := r.launch(exec.CommandContext(r.Context(), lookPath(r.T, "nginx"), "-e", "stderr", "-p", dir, "-c", "nginx.conf"))
	redistest.Eventually(r, "nginx listens", func() bool {
		_, err := os.Stat(filepath.Join(dir, "nginx.pid")) // which it writes after that
		if strings.Contains(p.String(), "emerg") {
			r.Fatal(p)
		}
		return err == nil
	})
	return "http://127.0.0.1:" + own
}

func (r *rig) node(args ...string) *process {
	if _, err := os.Stat("../../examples/node_modules/jose"); err != nil {
		redistest.Skip(r.T, "npm ci in examples")
	}
	cmd := exec.CommandContext(r.Context(), lookPath(r.T, "node"), args...)
	cmd.Dir = "../../examples"
	return r.launch(cmd)
}

// A client asks for a user's alerts from now on. It notes the price of each, and counts its connections and losses.
const alertClient = `
	globalThis.heard = { position: 0, error: 0, prices: [] };
	follow(async () => %q + "/events?of=alerts&access_token=" + await (await fetch(%q)).text(), (name, data) => {
		name == "alert" ? heard.prices.push(data.price) : heard[name]++;
		console.log(JSON.stringify(heard));
	});`

func TestClientsBehindNginxHearEachAlertOnce(t *testing.T) {
	t.Parallel()
	r := newUsersRig(t)
	r.run("alert add A crosses 10 --owner bo --shards 2")
	r.xadd("symbol", "A", "price", "9")
	r.start("evaluate")

	// The app's tokens are so brief that the clients have to renew them.
	app := http.NewServeMux()
	app.Handle("/", http.FileServer(http.Dir("../../examples")))
	app.HandleFunc("/token", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, r.tokenOf("ana", 4*time.Second)) })
	site := httptest.NewServer(app)
	t.Cleanup(site.Close)

	flags := "serve --proxy-host ticks.example.com --cors " + site.URL
	serve, direct := r.listen(flags)
	port := direct[strings.LastIndex(direct, ":")+1:]
	proxy := r.nginx(port)
	maker := r.node("token.mjs", "ana")
	r.must(maker.Wait())
	token := strings.TrimSpace(maker.String())
	status, answer := r.ask("PUT", proxy+"/alerts/A/1", `{"when":"crosses","price":10}`, "Authorization", "Bearer "+token, "Host", "ticks.example.com")
	r.want(fmt.Sprint(status, answer), "^202")

	client := fmt.Sprintf(alertClient, proxy, site.URL+"/token")
	node := r.node("--input-type=module", "-e", `import { EventSource } from "eventsource"; import { follow } from "./follow.mjs"; globalThis.EventSource = EventSource;`+client)
	page := r.browse(site.URL + "/package.json")
	page.until(`location.pathname == "/package.json" && (import("/follow.mjs").then(({ follow }) => {` + client + `}), true)`)
	hear := func(pattern string) {
		t.Helper()
		r.await(node, pattern+"\n$")
		page.until(fmt.Sprintf(`new RegExp(%q).test(JSON.stringify(heard))`, pattern))
	}
	hear(`"position":[1-9].*`)

	prices := []string{}
	cross := func() string {
		prices = append(prices, fmt.Sprint(10+(1-len(prices)%2*2)*(len(prices)+1)))
		r.xadd("symbol", "A", "price", prices[len(prices)-1])
		return `"prices":\["` + strings.Join(prices, `","`) + `"\]\}`
	}
	for range 2 { // the first time, the clients have had no alert
		r.must(serve.Process.Kill())
		_ = serve.Wait() // it was killed
		cross()
		losses := page.evaluate("heard.error")
		page.until("heard.error >= 2 + " + losses) // so that one was a 502
		r.want(r.as("", proxy, "GET /readyz", ""), "^502")
		serve = r.start(flags + " --http " + port)
		hear(cross())
	}
	losses := page.evaluate("heard.error")
	page.until("heard.error > " + losses) // its token has expired
	hear(cross())
}
