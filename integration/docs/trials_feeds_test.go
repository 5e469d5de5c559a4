//go:build unix

package docs_test

var feedTrials = []trial{
	{mark: "price 9875\nticklane evaluate --drain\nticklane quotes BBCA\n", run: func(s *session) {
		s.run()
		s.want(s.printed("quotes"), `^BBCA +9875 `)
	}},
	{mark: "XADD feed", run: func(s *session) {
		s.run()
		s.want(s.quote("BBCA --topic feed"), `"last":"9850"`)
	}},
	{mark: "replay --dry-run", run: func(s *session) {
		s.runTo("--dry-run")
		s.want(s.printed("--dry-run"), "price")
		s.want(s.do("redis-cli dbsize"), "^0$")
		s.run()
		s.do(drain+" --topic history", "ticklane verify --topic history trades.csv")
	}},
	{mark: "ticklane archive /data/ticks &", run: func(s *session) {
		s.market()
		s.do("export TICKLANE_FLUSH=1s")
		s.runTo("ticklane archive")
		s.await("ticklane status --group archive --format json", `^\{"mode":"ordered","lag":0,.*"handled":7,`)
		s.skip("duckdb", "DuckDB is not installed for the tests")
		s.want(s.printed("status"), "7 handled")
		s.do(drain+" --topic copy", "ticklane verify --topic copy trades.csv")
	}},
}
