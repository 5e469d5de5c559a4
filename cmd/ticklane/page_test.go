//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

const markup = "<img/src=x>"

// onlyText is true of a page that has made no element of markup, and has fetched nothing from elsewhere.
const onlyText = `all("img").length == 0 && performance.getEntriesByType("resource").every((r) => r.name.startsWith(location.origin))`

func TestThePageSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	redis := redistest.Process(t)
	r := newRig(t, redis.Addr)
	r.run("generate --ticks 500 --symbols 3 --shards 4")
	r.run("alert add X above 1")
	survivor, doomed := r.start("evaluate --name "+markup), r.start("evaluate --name pod-2")
	r.xadd("symbol", "X", "price", "2")
	server, url := r.listen("serve")
	page := r.browse(url)

	const hues = `new Set(all("[data-shard]").map((tile) => tile.dataset.hue)).size`
	page.shows("#members", `^`+markup+` 2 shards\s+pod-2 2 shards$`)
	page.until(hues + ` == 2 && text("#health") == "Live" && text("#problems") == "" && ` + onlyText)
	page.shows("#fired", "X")

	r.must(doomed.Process.Kill())
	page.shows("#members", `^`+markup+` 4 shards$`)
	page.until(hues + ` == 1`)

	r.must(survivor.Process.Kill())
	page.until(`text("#health") == "Stopped" && text("#members") == "No owner 4 shards"`)
	r.run("generate --ticks 7617 --symbols 3 --plain")
	page.shows("#problems", `^No member is running, with 7,617 records waiting\.`)
	redistest.Eventually(t, "more arrives than the 501 records in the shards can account for", func() bool {
		r.run("generate --ticks 500 --symbols 3 --plain")
		return page.evaluate(`text("[data-key^=Arrived] dd").replaceAll(",", "") > 501 / 5 + 1`) == "true"
	})

	r.run("delete group --yes")
	page.until(`text("#health") == "No group" && text("main").trim() == ""`)
	r.start("evaluate --from now")
	page.until(`text("#health") == "Live" && text("#fired").trim() == "None has fired." && text("#quote").includes("no quote")`)

	redis.Kill()
	page.shows("#problems", `^Redis does not answer\.\nThe figures below are \d+ s old, from [^a-z]+$`)
	r.must(redis.Restart(t.Context())) // and empty
	page.shows("#health", "No group")
	r.must(server.Process.Kill())
	page.shows("#problems", `^The server of this page does not answer\.`)
}

// replayTicks publishes so many ticks of a symbol, a step apart from 2025-02-21T00:00Z, at prices from 1.08000 up.
func (r *rig) replayTicks(symbol string, ticks int, step time.Duration) {
	rows := []string{"symbol,time,price"}
	for i := range ticks {
		rows = append(rows, fmt.Sprintf("%s,%s,1.08%03d", symbol, time.Date(2025, 2, 21, 0, 0, 0, 0, time.UTC).Add(time.Duration(i)*step).Format(time.RFC3339), i))
	}
	file := filepath.Join(r.TempDir(), "ticks.csv")
	r.must(os.WriteFile(file, []byte(strings.Join(rows, "\n")), 0o600))
	r.run("replay " + file)
}

func TestThePageShowsAndEditsAMarket(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Addr(t), "TICKLANE_READ_TOKEN=reader", "TICKLANE_WRITE_TOKEN=writer")
	r.run("generate --ticks 5000 --symbols 900 --shards 4")
	r.replayTicks("EURUSD", 502, time.Minute)
	r.start("evaluate --tz Asia/Jakarta")
	for _, tick := range [][2]string{{markup, "1650000000"}, {markup, "1649980000"}, {".", "7"}} {
		r.xadd("symbol", tick[0], "price", tick[1])
	}
	_, url := r.listen("serve")
	page := r.browse(url)
	page.shows("#health", "Locked")
	page.click("#unlock")
	page.write("reader")
	page.press("Enter")
	page.shows("#quote", "Open")
	page.until(`!all(".writes").some((it) => it.checkVisibility()) && text("#unlock") == "Not the write token"`)
	page.visit(url + "/#token=writer")
	page.until(`text("#health") == "Live" && location.hash == "" && all("#quotes a").length == 30`)

	page.findsBy("urus", "?symbol=EURUSD")
	page.shows("#quote", `^EURUSD\s+1\.08501\s[^]*2025-02-21 15:21:00`)
	page.shows("#candle", `^2025-02-21 15:21\s+O 1\.08501`)
	redistest.Eventually(t, "the chart is scrolled back beyond its first 300 candles", func() bool {
		page.mouse("#candles", -400)
		return page.evaluate(`/^2025-02-21 0/.test(text("#candle"))`) == "true"
	})

	page.findsBy(".", "?symbol=.")
	page.until(`/^\.\s+7\s/.test(text("#quote")) && text("#candle").includes("O 7") && text("#health") == "Live"`)
	page.addRule("8")
	page.shows("#rules", "^above 8")

	page.findsBy("IMG", "?symbol=%3Cimg%2Fsrc%3Dx%3E")
	page.shows("#quote", `^`+markup+`\s+1,649,980,000\s+-20,000 \(-0\.001 %\)`)
	page.keepsASelection()
	page.editsRules()
	page.mendsDeadLetters()
	page.until(onlyText)

	page.resize(390, 844)
	page.until(`innerWidth == 390`)
	page.fits()
}

// findsBy chooses a symbol with the keyboard alone.
func (b *browser) findsBy(part, address string) {
	b.Helper()
	b.evaluate(`document.activeElement.blur()`)
	b.press("/")
	b.write(part)
	b.until(fmt.Sprintf(`all("#quotes a").length == 1 && text("#quotes a").toUpperCase().includes(%q)`, strings.ToUpper(part)))
	b.press("ArrowDown", "Enter")
	b.until(fmt.Sprintf(`location.search == %q`, address))
}

func (b *browser) keepsASelection() {
	b.evaluate(`getSelection().selectAllChildren(all("#quote strong")[0])`)
	b.xadd("symbol", markup, "price", "1650000001")
	b.shows("#quotes", "1,650,000,001") // by an event: the table is not asked for while the keyboard is in it
	b.until(`String(getSelection()) == "1,649,980,000"`)
	b.evaluate(`getSelection().empty()`)
	b.shows("#quote", "1,650,000,001")
}

func (b *browser) addRule(level string) {
	b.Helper()
	b.shows("#quote", "Open")
	b.fill("#level", level)
	b.press("Enter")
}

func (b *browser) editsRules() {
	// A rule's line is all that the chart has in the colour --warn.
	const drawn = `all("#candles canvas").some((c) => new Uint32Array(c.getContext("2d").getImageData(0, 0, c.width || 1, c.height || 1).data.buffer).includes(0xff54b4ff))`
	b.addRule("high")
	b.shows("#rule-outcome", `^That was refused: .*high`)
	b.addRule("1700000000")
	b.until(`text("#rules").includes("above 1,700,000,000") && ` + drawn)
	b.click("#rules [data-remove]")
	b.until(`text("#rules").includes("no alert rules") && !` + drawn)

	b.addRule("1660000000")
	b.shows("#rule-outcome", "The rule is stored")
	b.xadd("symbol", markup, "price", "1660000005")
	b.shows("#fired", markup+`\s+above 1,660,000,000\s+1,660,000,005`)
}

func (b *browser) mendsDeadLetters() {
	for i := range 6 {
		b.xadd("symbol", fmt.Sprint("BAD", i), "price", markup)
	}
	b.until(`all("#dead li").length == 6`)
	b.shows("#dead li", `^BAD5 \d\d:\d\d:\d\d[^]*`+markup+`" is not a decimal number`)
	b.click("#dead [data-retry]")
	b.shows("#dead-outcome", `has failed again: .*not a decimal number`)
	b.click("#dead li:last-child [data-drop]")
	b.until(`text("#dead").includes("BAD1") && !text("#dead").includes("BAD0")`)
}

func TestThePageFitsAThousandShardsOnAPhone(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.RealAddr(t))
	r.run("generate --ticks 100 --shards 1024")
	r.run("evaluate --drain")
	_, url := r.listen("serve")
	page := r.browse(url)
	page.resize(390, 844)
	page.until(`innerWidth == 390 && all("[data-shard]").length == 1024 && all("#fleet")[0].offsetHeight < innerHeight`)
	page.until(`all("#quotes a")[0].getBoundingClientRect().bottom < innerHeight && all("html")[0].scrollWidth <= 390`)
}
