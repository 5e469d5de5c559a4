//go:build unix

package upgrade_test

import (
	"fmt"
	"strings"
)

const (
	feedTopic = "feed"
	// In format 1 these conditions ask that v is the text 7, and that a field named "n!" is 5.
	mappingFlags = "--fields symbol=data.code,price=data.last --where v=7,n!=5"
)

// probes are the other fields of entries that the formats read differently.
var probes = []string{
	"v 7 n! 5 size 1",
	"v 7.0 n! 5 size 10",
	"v 7 n 6 size 100",
	"v 8 n! 5 size 1000",
	"v 7 n! 5 total_volume 50000",
}

// A feed is the part that has a stored mapping. Each symbol gets the same
// entries, so every quote must be like the one that the topic's creator made.
type feed struct {
	*rig
	symbols int
}

func (f *feed) topics() []string { return []string{feedTopic} }

func (f *feed) create(b build) {
	f.probe()
	f.run(b, f.member("--shards 2 "+mappingFlags))
}

func (f *feed) work(b build) {
	f.probe()
	f.run(b, f.member(""))
}

func (f *feed) leaveUnfinished(build) { f.probe() }

func (f *feed) lines() []string { return []string{"quotes --topic feed", "status --topic feed"} }

func (f *feed) members() []string { return []string{f.member("")} }

// finish has one member inherit the mapping, and another give the flags that it always gave.
func (f *feed) finish() {
	f.work(f.present)
	f.probe()
	f.run(f.present, f.member(mappingFlags))

	quotes := f.rows(f.present, "quotes --topic feed")
	var want []row
	for range f.symbols {
		want = append(want, row{"ticks": quotes[0]["ticks"], "volume": quotes[0]["volume"], "last": quotes[0]["last"]})
	}
	f.wantRows("the quotes of the mapped entries", quotes, want)
	dead := f.status(f.present, "--topic feed").Dead
	if dead != 0 {
		f.Errorf("the mapping has made %d dead letters", dead)
	}
}

func (f *feed) member(flags string) string { return f.evaluate("--drain --topic feed " + flags) }

func (f *feed) probe() {
	f.symbols++
	for i, fields := range probes {
		data := fmt.Sprintf(`{"code":"S%02d","last":%d}`, f.symbols, 100+i)
		f.xadd(feedTopic, append(strings.Fields(fields), "data", data, "time", "2025-02-21T02:00:00Z"))
	}
}
