//go:build unix

package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// programTrials are for the blocks in Node and Python.
var programTrials = []trial{
	{mark: `from "ioredis"`, run: func(s *session) { s.tryProducer("node", "produce.mjs") }},
	{mark: "client.xadd(", run: func(s *session) { s.tryProducer("python3", "produce.py") }},
	{mark: `state["ticks"] += len(`, run: func(s *session) {
		s.write("count.py", s.block.text)
		s.write("trades.csv", trades)
		s.do("ticklane replay trades.csv", "ticklane run --group counts --drain -- python3 count.py")
		s.want(s.do("ticklane state get BBCA --group counts"), `"ticks": ?4\b`)
	}},
	{mark: "python3 examples/count.py\nin ", run: func(s *session) {
		transcript := regexp.MustCompile(`\A(.*)\nin +(.*\n)out +(.*\n)`).FindStringSubmatch(s.block.text)
		if transcript == nil {
			s.Fatalf("%v is not a command, a call and its reply", s.block)
		}
		line, call, reply := transcript[1], transcript[2], transcript[3]
		s.do("mkdir examples")
		s.write("examples/count.py", read(s, root+"/examples/count.py"))
		s.write("call.json", call)
		s.want(s.do("python3 examples/count.py < call.json"), `\A`+regexp.QuoteMeta(reply)+`\z`)

		s.do("redis-cli XADD market-updates '*' symbol BBCA price 9875", line+" &")
		s.await("ticklane state get BBCA --group counts", `"ticks": ?1\b`)
	}},
}

func (s *session) tryProducer(interpreter, file string) {
	program, err := s.places.replace(s.block.text)
	must(s, err)
	s.write(file, program)
	s.do(interpreter+" "+file, interpreter+" "+file) // the second is a repeat
	s.do(drain)
	s.want(s.quote("BBCA"), `"last":"9900"`, `"volume":"300"`, `"ticks":2`)
}

// The files are what the type checkers see.
func TestEachProgramOfThePagesIsAFileInExamples(t *testing.T) {
	entries, err := os.ReadDir(root + "/examples")
	must(t, err)
	var files []string
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			files = append(files, read(t, filepath.Join(root, "examples", entry.Name())))
		}
	}
	for _, b := range blocksOf(presentPages(t)) {
		if (b.language == "js" || b.language == "python") && !slices.Contains(files, b.text) {
			t.Errorf("no file in examples is like %v", b)
		}
	}
}
