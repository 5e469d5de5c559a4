package tickfile

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// vendorFile returns the path of a real file, which the project does not ship.
func vendorFile(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("TICKLANE_TEST_DATA")
	if dir == "" {
		if os.Getenv("TICKLANE_TEST_STRICT") != "" {
			t.Fatal("TICKLANE_TEST_STRICT is set, but TICKLANE_TEST_DATA is not")
		}
		t.Skip("TICKLANE_TEST_DATA does not name the folder of vendors' files")
	}
	return filepath.Join(dir, name)
}

// The options are those of the table in docs/feeds.md.
func TestVendorFiles(t *testing.T) {
	for name, c := range map[string]struct {
		o       Options
		want    tally
		wantErr string
	}{
		"us_open_2005.csv":                   {want: tally{Ticks: 6571}},
		"reuters_trth_multi_20051227.csv.gz": {o: Options{Mapping: mapped(t, "", "Type=Trade")}, want: tally{Ticks: 6571, NoPrice: 16, Filtered: 23412}},
		"coinbase_btcusd_questdb.csv":        {want: tally{Ticks: 5882}},
		"yahoo_nasdaq_multi.csv":             {o: Options{Mapping: mapped(t, "symbol=id,size=none", "")}, want: tally{Ticks: 13829}},
		"tardis_binancefut_btcusdt.csv":      {want: tally{Ticks: 9999}},
		"binance_um_ETHUSDT_trades.csv":      {o: Options{Symbol: "ETHUSDT"}, want: tally{Ticks: 1999}},
		"bybit_FXSUSDT.csv":                  {want: tally{Ticks: 15}},
		"finam_sber_ticks.csv":               {o: Options{Zone: time.FixedZone("Moscow", 3*3600)}, want: tally{Ticks: 33567}},
		"bitcoincharts_bitstampUSD.csv":      {o: Options{Symbol: "BTCUSD", Mapping: mapped(t, "time=1,price=2,size=3", "")}, want: tally{Ticks: 9999}},
		"mt5_quotes.tsv":                     {wantErr: "no row has a price"},
		"idx_feed_made_up.jsonl": {
			o:    Options{Mapping: mapped(t, "price=execution_price,size=executed_quantity,time=none", "type=E")},
			want: tally{Ticks: 4, Filtered: 2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, got, err := read(c.o, vendorFile(t, name))
			if c.wantErr != "" {
				wantError(t, err, c.wantErr)
			} else if err != nil || got != c.want {
				t.Errorf("got %+v, %v, want %+v", got, err, c.want)
			}
		})
	}
}

func TestReutersFileHoldsTheTicksOfItsPlainCopy(t *testing.T) {
	got, _, err := read(Options{}, vendorFile(t, "reuters_trth_multi_20051227.csv.gz"))
	want, _, plainErr := read(Options{}, vendorFile(t, "us_open_2005.csv"))
	if err != nil || plainErr != nil || got != want {
		t.Errorf("the ticks differ (errors: %v, %v)", err, plainErr)
	}
}
