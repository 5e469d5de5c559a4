//go:build unix

package docs_test

import (
	"os"
	"path/filepath"
)

// terminated is the exit status of a program that SIGTERM has ended.
const terminated = 143

var resultTrials = []trial{
	{mark: "notify --stream price-alerts", run: func(s *session) {
		s.market()
		s.do("ticklane evaluate &")
		s.run()
		s.await("redis-cli XLEN price-alerts", "^2$")
		s.await("redis-cli XRANGE quotes - +", "^9008$")
		s.awaitRequest(`^POST /candles Bearer secret .*BBCA.*2025-02-21T09:01:00Z`)
	}},
	{mark: "/events?symbol=BBCA", run: func(s *session) {
		s.market()
		s.do("ticklane evaluate &")
		events := s.watch("curl")
		s.awaitOutput(events, `^event: quote\n(.*\n)?data: \{"symbol":"TLKM"`)
		s.do("redis-cli XADD market-updates '*' symbol BBCA price 9875")
		s.awaitOutput(events, `^event: alert\n(.*\n)?data: .*"price":"9875"`)
		s.stop(events, terminated)
	}},
	{mark: "/quotes?prefix=bb", run: func(s *session) {
		s.market()
		s.do("ticklane serve &")
		s.run()
		s.want(s.printed("curl"), `^\[\{"symbol":"BBCA"[^{]*\{"symbol":"BBRI"[^{]*$`)
	}},
	{mark: "/state?topic=orders", run: func(s *session) {
		s.write("count.py", read(s, root+"/examples/count.py"))
		s.do("redis-cli XADD orders '*' key order-7 value 30", "ticklane run --topic orders --group billing --drain -- python3 count.py", "ticklane serve &")
		s.run()
		s.want(s.printed("curl"), `^\{"key":"order-7","state":\{"ticks":1\}\}$`)
	}},
	{mark: "examples/token.mjs ana", run: func(s *session) {
		s.market()
		must(s, os.Mkdir(filepath.Join(s.dir, "examples"), 0o700))
		s.write("examples/token.mjs", read(s, root+"/examples/token.mjs"))
		s.run()
		s.want(s.do(drain, "ticklane alert get BBCA ana:stop-loss --format json"), `"price":"8500".*"owner":"ana"`)
		s.want(s.do("curl -sS -w '%{http_code}' http://localhost:8080/alerts"), "^401$")
	}},
	{mark: "TICKLANE_WRITE_TOKEN=writer", run: func(s *session) {
		s.market()
		s.run()
		s.want(s.do(drain, "ticklane alert get BBCA take-profit --format json"), `"when":"above","price":"10000"`)
		s.want(s.do("curl -sS -w '%{http_code}' http://localhost:8080/quotes"), "^401$")
		s.want(s.do("curl -sSi -H 'Origin: https://app.example.com' 'http://localhost:8080/quotes?access_token=reader'"),
			"^HTTP/1.1 200", "^Access-Control-Allow-Origin: ")
	}},
	{mark: "tail --of alerts --cursor start", run: func(s *session) {
		s.market()
		s.awaitOutput(s.watch("tail"), `"cursor":".*\n.*"cursor":"`)
		s.want(s.printed("tail"), `"price":"9025".*\n.*"price":"9005"`)
	}},
}
