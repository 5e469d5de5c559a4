//go:build unix

package docs_test

var marketTrials = []trial{
	{mark: "ticklane generate && ticklane evaluate", run: func(s *session) {
		s.run()
		s.want(s.printed("quotes"), `^BBCA .*\+07:00$`, `^TLKM +\d`)
		s.want(s.printed("--chart"), "BBCA")
		s.want(s.printed("alert fired"), `BBCA +crosses +9010`)
	}},
	{mark: "quotes --sort change", run: func(s *session) {
		s.market()
		board := s.watch("--watch")
		s.want(s.printed("--sort"), `^BBCA .*\nBBRI .*\nTLKM `)
		s.awaitOutput(board, `(?s)BBCA.*BBRI|BBRI.*BBCA`)
		if matches(board.stdout(s), "TLKM") {
			s.Errorf("the board has a symbol without the prefix: %s", board.describe(s))
		}
	}},
	{mark: "--until 2025-02-21T10:00", run: func(s *session) {
		s.market()
		s.run()
		s.want(s.printed("--chart"), "BBCA", "5m")
		s.want(s.printed("csv"), "^symbol,start,interval,open,high,low,close,volume,vwap,ticks,closed",
			"^BBCA,2025-02-21T09:01:00Z,1m,9025,9025,9005,9005,200,9015,2,true")
	}},
	{mark: "--group fine", run: func(s *session) {
		s.market()
		s.run()
		s.want(s.do("ticklane candles BBCA --group fine --interval 15s --format csv"), "^BBCA,2025-02-21T09:01:30Z,15s,9005,")
	}},
	{mark: "candles import BBCA.csv", run: func(s *session) {
		s.market()
		s.write("BBCA.csv", "date,open,high,low,close,volume\n2025-02-20,8900,9100,8800,9000,5000\n")
		s.run()
		s.want(s.do(drain, "ticklane candles BBCA --interval 1d --format csv"), "^BBCA,2025-02-20T00:00:00Z,1d,8900,9100,8800,9000,5000,")
	}},
	{mark: "alert remove BBCA take-profit", run: func(s *session) {
		s.run()
		s.want(s.printed("alert list"), `take-profit +BBCA +above +10000 .*"user":42`, `TLKM +moves +5 .*ana`)
		s.want(s.do(drain, "ticklane alert list --format json"), `\A\{[^\n]*"symbol":"TLKM"[^\n]*\n\z`)
	}},
}
