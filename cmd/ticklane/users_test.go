package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

const tokenSecret = "0123456789abcdef0123456789abcdef"

func (r *rig) sign(method jwt.SigningMethod, key any, claims jwt.MapClaims) string {
	token, err := jwt.NewWithClaims(method, claims).SignedString(key)
	r.must(err)
	return token
}

func (r *rig) tokenOf(owner string, lasts time.Duration) string {
	return r.sign(jwt.SigningMethodHS256, []byte(tokenSecret), jwt.MapClaims{"sub": owner, "exp": time.Now().Add(lasts).Unix()})
}

// as sends a request such as "GET /quotes" with a token, and returns the status and the answer.
func (r *rig) as(token, base, request, body string) string {
	r.Helper()
	method, path, _ := strings.Cut(request, " ")
	status, answer := r.ask(method, base+path, body, "Authorization", "Bearer "+token)
	return fmt.Sprint(status, " ", answer)
}

func newUsersRig(t *testing.T) *rig {
	return newRig(t, redistest.Addr(t), "TICKLANE_TOKEN_SECRET="+tokenSecret, "TICKLANE_WRITE_TOKEN=writer", "TICKLANE_CLOSE_AFTER=100ms")
}

// caughtUp waits for the group, which must be running.
func (r *rig) caughtUp() {
	redistest.Eventually(r, "the group has caught up", func() bool { return strings.Contains(r.run("status --format json"), `{"mode":"ordered","lag":0,`) })
}

// All that is not the intruder's has the word "private" in it.
func TestAUserGetsAndChangesNothingOfAnothers(t *testing.T) {
	t.Parallel()
	r := newUsersRig(t)
	r.run("evaluate --drain --shards 2")
	r.run("evaluate --drain --group other")
	r.start("evaluate")
	_, base := r.listen("serve --all-groups")
	const rule = `{"when":"crosses","price":10,"meta":"private"}`
	r.want(r.as(r.tokenOf("ana", time.Hour), base, "PUT /alerts/A/b:x", rule), `^202 \{"id":"ana:b:x".*"owner":"ana"`)
	r.want(r.as(r.tokenOf("ana", time.Hour), base, "PUT /alerts/A/x", rule), `^202 \{"id":"ana:x"`)
	for _, flags := range []string{"--id x --owner ana", "--id ownerless", "--id ana%3Ab:taken --owner ana"} {
		r.run(`alert add A crosses 10 --meta "private" ` + flags)
	}
	for _, price := range []string{"9", "11", "private"} {
		r.xadd("symbol", "A", "price", price)
	}
	r.caughtUp()
	letter := regexp.MustCompile(`\d+-\d+`).FindString(r.run("dead list"))
	stored := func() string {
		r.caughtUp()
		rules := slices.DeleteFunc(strings.Split(r.run("alert list --format json"), "\n"), func(rule string) bool { return strings.Contains(rule, `"owner":"ana:b"`) })
		return strings.Join(rules, "\n") + r.run("dead list") + regexp.MustCompile(`"paused":\w+`).FindString(r.run("status --format json"))
	}
	before, intruder, spec := stored(), r.tokenOf("ana:b", time.Hour), r.openAPI(base)
	r.want(before, `(?s)(private.*){6}`)

	routes := spec.routes()
	delete(routes, "GET /events")
	for _, route := range slices.Sorted(maps.Keys(routes)) {
		for _, id := range []string{"x", "ana:x", "ana:b:x", "ownerless", "taken", letter} {
			for _, query := range []string{"", "?key=A", "?owner=ana", "?group=other", "?owner=ana:b&owner=ana", "?symbol=A&id=ana:x"} {
				for _, owner := range []string{"", "ana"} {
					request := strings.NewReplacer("{symbol}", "A", "{id}", id).Replace(route)
					if strings.Contains(query, "id=") {
						request = strings.NewReplacer("{symbol}", "-", "{id}", "-").Replace(route)
					}
					answer := r.as(intruder, base, request+query, fmt.Sprintf(`{"symbol":"A","id":%q,"owner":%q,"when":"above","price":99}`, id, owner))
					reaches := spec.operation(route).takes("userToken") && query != "?group=other" && query != "?owner=ana"
					if strings.Contains(answer, "private") || !reaches && !regexp.MustCompile(`^40[03] `).MatchString(answer) {
						t.Fatalf("%s%s answered %s", request, query, answer)
					}
				}
			}
		}
		if now := stored(); now != before {
			t.Fatalf("after %s, what was\n%s\nis\n%s", route, before, now)
		}
	}
	r.want(r.as(intruder, base, "GET /alerts", ""), `^200 .*"id":"ana%3Ab:x"`)
	r.want(r.as(r.tokenOf("ana", time.Hour), base, "GET /fired", ""), `^200 (.*private){4}`)

	r.want(r.as(intruder, base, "GET /events?owner=ana", ""), "^403")
	r.want(r.as(intruder, base, "GET /events?group=other", ""), "^403")
	events, strangers := r.subscribe(base+"/events?last_event_id=.&access_token="+intruder), r.subscribe(base+"/events?last_event_id=.")
	events.next("quote")
	r.xadd("symbol", "A", "price", "9")
	r.xadd("symbol", "A", "price", "100")
	r.want(events.next("alert").data, `"owner":"ana:b"`)
	strangers.await(`"last":"100"`)
	if heard := events.text.String() + strangers.text.String(); strings.Contains(heard, "private") || strings.Contains(strangers.text.String(), "alert") {
		t.Errorf("they heard:\n%s", heard)
	}
}

func TestAUserEditsTheirOwnRules(t *testing.T) {
	t.Parallel()
	r := newUsersRig(t)
	r.run("alert add A above 5 --id app --owner ana --shards 1")
	r.run("alert add A above 6 --id gone --owner ana")
	r.run("alert add A above 6 --id passed --owner ana")
	r.run("evaluate --drain")
	_, base := r.listen("serve")
	ana := r.tokenOf("ana", time.Hour)
	r.want(r.as(ana, base, "GET /alerts/A/app", ""), `^200 \{"id":"app"`)
	r.want(r.as(ana, base, "PUT /alerts/A/app", `{"when":"above","price":7}`), `^202 \{"id":"app"`)
	r.want(r.as(ana, base, "PUT /alerts/A/own", `{"when":"above","price":7}`), `^202 \{"id":"ana:own"`)
	r.want(r.as(ana, base, "PUT /alerts/A/ana:own", `{"id":"own","when":"above","price":8}`), `^202 \{"id":"ana:own"`)
	r.run("alert add A above 9 --id passed --owner bo") // while the group still has it as ana's
	r.want(r.as(ana, base, "PUT /alerts/A/passed", `{"when":"above","price":7}`), "^202")
	r.want(r.as(ana, base, "DELETE /alerts/A/gone", ""), "^202")
	r.want(r.as(ana, base, "POST /alerts", `{"symbol":"B","id":"1","when":"above","price":1}`+"\n"+`{"symbol":"B","owner":"bo","when":"above","price":1}`),
		`^403 \{"added":1,"error":"line 2: owner`)
	r.want(r.as(ana, base, "PUT /alerts/A/"+strings.Repeat("x", 253), `{"when":"above","price":7}`), "^400 .*with the token's owner, the id has 257 bytes")
	r.run("evaluate --drain")
	r.want(r.as(ana, base, "GET /alerts", ""), `^200 \{"rules":\[\{"id":"ana:own"[^{]*"price":"8"[^{]*\{"id":"app"[^{]*"price":"7"[^{]*\{"id":"ana:1"[^{]*$`)
	r.want(r.as(ana, base, "GET /alerts/A/own", ""), `^200 \{"id":"ana:own"`)
	r.want(r.run("alert get A passed --format json"), `"price":"9".*"owner":"bo"`)
	r.want(r.as(ana, base, "POST /alerts", `{"symbol":"C","when":"above","price":1}`), "^202")
	r.run("evaluate --drain")
	r.want(r.as(ana, base, "GET /alerts/C", ""), `"id":"ana:\w{16}"`)
	r.want(r.as(ana, base, "DELETE /alerts", ""), `^202 .*"removed":4`)
}

func TestAUsersTokenIsChecked(t *testing.T) {
	t.Parallel()
	r := newUsersRig(t)
	r.run("evaluate --drain --shards 1")
	r.want(r.fails("serve --token-secret short"), "--token-secret needs 32 bytes")
	serve, base := r.listen("serve --log-level debug")
	key, later, hs256 := []byte(tokenSecret), time.Now().Add(time.Hour), jwt.SigningMethodHS256
	for want, token := range map[string]string{
		"^200":                         r.sign(hs256, key, jwt.MapClaims{"sub": "ana", "exp": later.Unix(), "nbf": time.Now().Add(20 * time.Second).Unix()}),
		"^401 .*expired":               r.tokenOf("ana", -time.Second),
		"^401 .*exp claim is required": r.sign(hs256, key, jwt.MapClaims{"sub": "ana"}),
		"^401 .*not milliseconds":      r.sign(hs256, key, jwt.MapClaims{"sub": "ana", "exp": later.UnixMilli()}),
		"^401 .*sub must name":         r.tokenOf("", time.Hour),
		"^401 .*sub must be a string":  r.sign(hs256, key, jwt.MapClaims{"sub": 7, "exp": later.Unix()}),
		"^401 .*signature is invalid":  r.sign(hs256, []byte("another"), jwt.MapClaims{"sub": "ana", "exp": later.Unix()}),
		"^401 .*method none":           r.sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, jwt.MapClaims{"sub": "ana", "exp": later.Unix()}),
		"^401 .*method HS512":          r.sign(jwt.SigningMethodHS512, key, jwt.MapClaims{"sub": "ana", "exp": later.Unix()}),
		"^401 .*malformed":             tokenSecret,
	} {
		r.want(r.as(token, base, "GET /quotes", ""), want)
	}
	status, _ := r.ask("DELETE", base+"/alerts?access_token="+r.tokenOf("ana", time.Hour), "")
	r.want(fmt.Sprint(status), "401")

	brief := r.tokenOf("ana", 3*time.Second)
	redistest.Await(t, "the stream ends", r.subscribe(base+"/events?access_token="+brief).ended)
	r.want(r.as(brief, base, "GET /events", ""), "^401 .*expired")
	if strings.Contains(serve.String(), tokenSecret) || strings.Contains(serve.String(), brief) {
		t.Errorf("it logged:\n%s", serve)
	}
}

func TestAUserHasLimits(t *testing.T) {
	t.Parallel()
	r := newUsersRig(t)
	r.run("evaluate --drain --shards 1")
	_, base := r.listen("serve")
	ana, bo := r.tokenOf("ana", time.Hour), r.tokenOf("bo", time.Hour)
	const rule = `{"when":"above","price":1}`
	load := func(n int) (lines string) {
		for i := range n {
			lines += fmt.Sprintf(`{"symbol":"A","id":"%d","when":"above","price":1}`+"\n", i)
		}
		return lines
	}
	r.want(r.as(ana, base, "POST /alerts", load(600)), `^202 \{"added":600`)
	r.want(r.as(ana, base, "POST /alerts", load(999)), `^202 \{"added":999`)
	r.want(r.as(ana, base, "PUT /alerts/B/last", rule), "^202")
	r.want(r.as(ana, base, "PUT /alerts/B/more", rule), "^409 .*at most 1000 rules") // though the group has taken in none
	r.want(r.as(bo, base, "POST /alerts", load(1001)), `^409 \{"added":1000,"error":"line 1001: `)
	wordy := strings.ReplaceAll(load(100), "}", `,"meta":"`+strings.Repeat("x", 4094)+`"}`)
	r.want(r.as(r.tokenOf("cy", time.Hour), base, "POST /alerts", wordy), `^409 \{"added":64,.*256 KiB of meta`)

	r.start("evaluate")
	r.caughtUp()
	r.want(r.as(ana, base, "PUT /alerts/B/last", rule), "^202")
	r.want(r.as(ana, base, "PUT /alerts/B/more", rule), "^409")
	r.want(r.as(ana, base, "DELETE /alerts/B/last", ""), "^202")
	r.caughtUp()
	r.want(r.as(ana, base, "PUT /alerts/B/more", rule), "^202")
	r.want(r.as(ana, base, "POST /alerts", strings.Repeat(load(999), 5)), "^429 .*then one a second")

	for range 20 {
		r.subscribe(base + "/events?of=alerts&access_token=" + ana).next("position")
	}
	r.want(r.as(ana, base, "GET /events", ""), "^429 .*20 streams")
	r.subscribe(base + "/events?of=alerts&access_token=" + bo).next("position")
}

func TestAServerThatOthersCanReachIsClosed(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Addr(t))
	r.xadd("symbol", "A", "price", "1")
	r.run("evaluate --drain --shards 1")
	r.run("evaluate --drain --group other")
	for _, flags := range []string{"--proxy-host Ticks.example", "--token-secret " + tokenSecret, "--read-token reader"} {
		_, base := r.listen("serve " + flags)
		spec := r.openAPI(base)
		for route := range spec.routes() {
			request := strings.NewReplacer("{symbol}", "A", "{id}", "1-0", "GET /events", "HEAD /events").Replace(route)
			want := "^40[13] "
			if spec.operation(route).takes("") && !strings.Contains(flags, "reader") {
				want = "^200 "
			}
			r.want(route+" "+r.as("", base, request, ""), " "+want[1:])
			r.want(r.as("", base, request+"?group=other", ""), "^40[13] ")
		}
		r.want(r.as("", base, "GET /events?of=alerts", ""), "^401")
		r.want(r.as("", base, "GET /events?owner=ana", ""), "^401")
		r.want(r.as("", base, "GET /readyz", "")+r.as("", base, "GET /metrics", ""), "^200 ok\n200 ")
	}

	_, local := r.listen("serve --cors *")
	_, proxied := r.listen("serve --proxy-host Ticks.example --read-token reader")
	_, whole := r.listen("serve --proxy-host Ticks.example --read-token reader --all-groups")
	for _, path := range []string{"/groups", "/state?key=A", "/states", "/inspect?key=A", "/status?group=other", "/quotes?group=other"} {
		r.want(r.as("reader", proxied, "GET "+path, ""), "^403 .*--all-groups")
		r.want(r.as("reader", whole, "GET "+path, ""), "^200")
		r.want(r.as("", local, "GET "+path, ""), "^200")
		for name, value := range map[string]string{"X-Forwarded-For": "192.0.2.1", "Origin": "https://any.example"} {
			_, answer := r.ask("GET", local+path, "", name, value)
			r.want(answer, "--all-groups")
		}
	}
	for host, want := range map[string]string{"ticks.example:443": `"all_groups":false`, "other.example": "--proxy-host"} {
		_, answer := r.ask("GET", proxied+"/status?access_token=reader", "", "Host", host)
		r.want(answer, want)
	}
}
