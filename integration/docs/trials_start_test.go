//go:build unix

package docs_test

import (
	"regexp"
	"strings"
)

// startTrials are for the first steps: the README's, and those of commands.md and competing.md.
var startTrials = []trial{
	{mark: "go run ./cmd/ticklane demo", run: func(s *session) {
		s.skip("go test ./...", "it runs this test")
		demo := s.printed("demo")
		s.want(demo, "Verified")
		for _, sample := range s.block.page.blocksIn("text") {
			for _, label := range regexp.MustCompile(`(?m)^ *(\S+(?: \S+)*)  `).FindAllStringSubmatch(sample.text, -1) {
				s.want(demo, regexp.QuoteMeta(label[1]))
			}
		}
	}},
	{mark: "COMPETING  ORDERED", whyNot: "it is the demo's output, whose labels are checked where the demo runs"},
	{mark: "go install", run: func(s *session) {
		s.skip("go install", "it would fetch a published module, and not this tree")
		s.persist()
		s.run()
		s.want(s.printed("doctor"), "eviction")
	}},
	{mark: "ticklane generate --ticks 100000", run: func(s *session) {
		s.watch("ticklane serve")
		added := regexp.MustCompile(`symbol (\w+) price 9875`).FindStringSubmatch(s.block.text)[1]
		s.want(s.printed("ticklane quotes"), `^`+added+` +9875 `, `^TLKM +\d`)
		s.want(s.printed("--chart"), "BBCA")
		s.want(s.printed("alert fired"), `BBCA +crosses +9010`)
		s.want(s.do("ticklane status --format json"), `"handled":100002,`)
		s.want(s.do("curl -fsS http://localhost:8080/"), "<title>")
		s.await("curl -fsS http://localhost:8080/quotes/"+added, `"last":"9875"`)
	}},
	{mark: "ticklane run --topic visits", run: func(s *session) {
		s.write("count.py", s.block.page.blocksIn("python")[0].text)
		s.run()
		s.want(s.printed("state get"), `"ticks": ?1\b`)
	}},
	{mark: `state["paid"] +=`, whyNot: "it runs with the commands that follow it"},
	{mark: "-- python3 paid.py", run: func(s *session) {
		s.write("paid.py", s.block.page.blocksIn("python")[0].text)
		s.run()
		s.want(s.printed("inspect"), `^State: +{"paid":19990}`, "amount=19990 event=paid order_id=123")
	}},
	{mark: "# handle them, and exit", run: func(s *session) {
		s.run()
		s.want(s.printed("quotes"), `^BBCA +\d`, `^TLKM +\d`)
		s.want(s.printed("status"), `^Lag: +0 records`, "100,000 handled")
	}},
	{mark: "--mode competing --name pod-1", run: func(s *session) {
		s.runTo("pod-2")
		s.await("ticklane status --topic jobs --format json", `"handled":10000,.*"pod-1".*"pod-2"`)
		s.run()
		s.want(s.printed("status"), "competing", "pod-1", "pod-2")
	}},
}

// trades has three minutes in which BBCA crosses 9010 twice, and rises more than the others.
var trades = strings.Join([]string{
	"time,symbol,price,size",
	"2025-02-21T09:00:00Z,BBCA,9000,100",
	"2025-02-21T09:00:01Z,TLKM,2500,300",
	"2025-02-21T09:00:02Z,BBRI,4000,200",
	"2025-02-21T09:01:00Z,BBCA,9025,100",
	"2025-02-21T09:01:30Z,BBCA,9005,100",
	"2025-02-21T09:02:00Z,BBCA,9008,100",
	"2025-02-21T09:02:01Z,TLKM,2490,300",
}, "\n") + "\n"

// drain is the trials' own, which need not wait long for candles to close.
const drain = "ticklane evaluate --drain --close-after 100ms"

// market leaves a group that has handled the trades and a rule, and no member.
func (s *session) market() {
	s.Helper()
	s.write("trades.csv", trades)
	s.do("ticklane alert add BBCA crosses 9010 --shards 4", "ticklane replay trades.csv", drain)
}

// quote returns a symbol's as JSON.
func (s *session) quote(symbol string) string {
	s.Helper()
	return s.do("ticklane quotes --format json " + symbol)
}

func (s *session) status() string {
	s.Helper()
	return s.do("ticklane status --format json")
}
