package sim

import "math/rand/v2"

// realNames open the listing, at plausible prices for February 2025.
var realNames = [...]struct {
	symbol string
	price  int32
}{
	{"BBCA", 9_000}, {"BBRI", 3_890}, {"BMRI", 5_075}, {"BBNI", 4_300},
	{"TLKM", 2_700}, {"ASII", 4_650}, {"GOTO", 80}, {"ANTM", 1_600},
	{"ADRO", 2_300}, {"BRIS", 2_950}, {"BREN", 6_700}, {"AMMN", 7_200},
	{"BRMS", 400}, {"BUMI", 105}, {"UNVR", 1_400}, {"PGAS", 1_650},
	{"MDKA", 1_750}, {"PTBA", 2_650}, {"INDF", 7_750}, {"ICBP", 11_200},
	{"KLBF", 1_300}, {"UNTR", 24_500}, {"TPIA", 7_800}, {"BRPT", 880},
	{"MEDC", 1_060}, {"AMRT", 2_800}, {"CPIN", 4_600}, {"SMGR", 2_800},
	{"INCO", 2_950}, {"ISAT", 1_700}, {"ITMG", 25_500}, {"GGRM", 11_400},
}

// listStocks returns the first n stocks of one fixed listing: the real names,
// then made-up ones.
func listStocks(n int) []stock {
	stocks := make([]stock, 0, n)
	taken := make(map[string]bool, len(realNames))
	for _, name := range realNames[:min(n, len(realNames))] {
		stocks = append(stocks, newStock(name.symbol, name.price))
		taken[name.symbol] = true
	}
	var rng rand.PCG
	for i := uint64(0); len(stocks) < n; i++ {
		if symbol := madeUpSymbol(i); !taken[symbol] {
			stocks = append(stocks, newStock(symbol, madeUpPrice(dice(rng.Uint64()))))
		}
	}
	return stocks
}

// madeUpSymbol returns a different code for each i: all those of four letters
// in a scrambled order, then those of five.
func madeUpSymbol(i uint64) string {
	const (
		fourLetterCodes = 26 * 26 * 26 * 26
		scramble        = 7_342_511 // shares no factor with 26, so no code repeats
	)
	letters := 4
	if i >= fourLetterCodes {
		letters = 5
	}
	var code [5]byte
	n := (i + 1) * scramble
	for j := range letters {
		code[j] = 'A' + byte(n%26)
		n /= 26
	}
	return string(code[:letters])
}

// madeUpPrice returns a price on a step, from Rp50 to below Rp12,800. Each
// doubling is as likely as the next.
func madeUpPrice(d dice) int32 {
	least := uint64(50) << d.roll(8)
	price := int32(least + d.roll(least))
	return price - price%priceStep(price)
}
