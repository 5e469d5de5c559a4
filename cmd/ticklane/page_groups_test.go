//go:build unix

package main

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

func TestThePageShowsAnyGroup(t *testing.T) {
	atBothSizes(t, func(t *testing.T, browse func(*rig, string) *browser) {
		r := newRig(t, redistest.RealAddr(t), "TICKLANE_WRITE_TOKEN=writer")
		r.run("generate --ticks 10 --topic stocks --shards 1")
		r.run("evaluate --drain --topic stocks")
		s := r.openShop()
		for i := range 30 {
			s.buy(fmt.Sprint("order-", i), "30")
		}
		s.buy(markup, "9007199254740993")
		_, url := r.listen("serve")
		page := browse(r, url+"/#token=writer")
		page.shows("#health", "No group")
		page.shows("#groups", `^2 groups in this Redis\s*1 live\s*1 stopped[^]*orders\s+billing\s+live[^]*stocks\s+evaluators\s+stopped`)
		page.tap("#group-rows a", 1)
		page.until(`location.search == "` + ofShop + `" && text("#health") == "Live" && !all(".market").some((it) => it.checkVisibility())`)

		page.until(`all("#states a").length == 20`)
		page.tap("#key-pages [data-turn=on]", 1)
		page.until(`all("#states a").length == 11`)
		page.fill("#key-search", "img")
		page.until(`all("#states a").length == 1`)
		page.tap("#states a", 1)
		page.shows("#key", `^`+markup+`\s+Shard \d, owned by [^]*\{"Total":9007199254740993\}\s+Timers[^]*remind\s+by mail\s+Last records`)
		page.inView("#key h2")
		page.watchesAKey(s)
		page.pagesDeadLetters(s)
		page.fits()
		page.until(onlyText)

		page.tap("#pause", 1)
		page.until(`text("#health") == "Paused" && text("#pause") == "Resume"`)
		r.want(r.run("status --topic orders --group billing"), "^Paused: ")
		page.tap("#pause", 1)
		page.shows("#pause", "Pause")

		page.tap("#groups summary", 1)
		page.tap("#group-rows tr:last-child a", 1)
		page.until(`text("#health") == "Stopped" && text("#quotes").includes("BBCA") && text("#candle").includes("O ")`)
	})
}

func (b *browser) watchesAKey(s *shop) {
	b.fill("#key-search", "order-new")
	b.press("Enter")
	b.shows("#key", `^order-new[^]*It has none\.$`)
	s.buy("order-new", "5")
	b.shows("#key", `"Total":5`)
	s.buy("order-new", "hold on")
	s.buy("order-new", "7")
	b.shows("#key", `2 waiting records[^]*hold on\s+after 1 attempt: the bank is away[^]*1 dead letter[^]*Last records\n.*\n7\n.*\nhold on\n.*\n5$`)
	b.until(`new URLSearchParams(location.search).get("key") == "order-new"`)
}

func (b *browser) pagesDeadLetters(s *shop) {
	for i := range 25 {
		s.buy("order-1", fmt.Sprint("dear ", i))
	}
	b.until(`all("#dead li").length == 20 && text("#dead li").includes("holds up its key") && text("#dead").includes("dear 24")`)
	b.tap("#dead-pages [data-turn=on]", 1)
	b.until(`all("#dead li").length == 6 && text("#dead li:last-child code") == "dear 0"`)
	b.fill("#dead-search", "BANK")
	b.until(`all("#dead li").length == 1 && text("#dead code") == "hold on"`)
	b.tap("#dead [data-retry]", 1)
	b.shows("#dead-outcome", "has failed again: the bank is away$")
	s.mended.Store(true)
	b.tap("#dead [data-retry]", 1)
	b.shows("#dead-outcome", `^The retry of \S+ has succeeded\.$`)
	b.shows("#key", `"Total":13`)
	b.fill("#dead-search", "dear 1")
	b.until(`all("#dead li").length == 11`)
	b.tap("#dead [data-retry]", 1)
	b.until(`all("#dead li").length == 10`)
	b.evaluate(`all("#dead [data-retry]")[0].dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 2 }))`) // the late half of a double click
	b.tap("#dead li:nth-child(2) [data-drop]", 1)
	b.until(`all("#dead li").length == 9 && text("#dead code") == "dear 18" && text("#dead-outcome li:last-child").endsWith("is dropped.")`)
}

// hasGap is true once the line of the lag has a gap between two of its parts.
const hasGap = `
	const [canvas] = all("#lag canvas"), { width, height } = canvas;
	const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, width, height).data.buffer);
	const columns = Array(width).fill(" ");
	pixels.forEach((pixel, i) => (pixel & 255) > 150 && (columns[i % width] = "x"));
	/xx {10,}xx/.test(columns.join(""))`

func TestThePageTellsTroublesApart(t *testing.T) {
	atBothSizes(t, func(t *testing.T, browse func(*rig, string) *browser) {
		addr := redistest.RealAddr(t)
		r := newRig(t, addr)
		setPassword := func(password string) {
			r.must(r.rdb.ACLSetUser(t.Context(), "app", "on", "~*", "&*", "+@all", "resetpass", ">"+password).Err())
			r.must(r.rdb.ClientKillByFilter(t.Context(), "USER", "app").Err())
		}
		setPassword("hunter1")
		r.run("generate --ticks 10 --shards 2")
		member := r.start("evaluate")
		_, url := r.listen("serve --redis redis://app:hunter1@" + addr)
		page := browse(r, url)
		page.shows("#health", "Live")

		r.must(r.rdb.HSet(t.Context(), r.rdb.Keys(t.Context(), "*:market-updates:head").Val()[0], "fed", time.Now().Add(-3*time.Minute).UnixMicro()).Err())
		page.until(`text("#health") == "Silent" && /^Nothing has been published for 3m/.test(text("#problems")) && !all("#health.up").length`)
		r.xadd("symbol", "A", "price", "dear")
		page.until(`text("#health") == "1 problem" && all("#health.warn").length == 1 && /^\d/.test(text("[data-key^=Handled] dd"))`)

		if page.evaluate(hasGap) != "false" {
			t.Error("the trend has a gap before the outage")
		}
		setPassword("hunter2")
		page.until(`text("#health") == "Login refused" && !text("body").includes("hunter")`)
		page.shows("#problems", "^Redis refuses the server's user or password[^]*are [3-9] s old")
		setPassword("hunter1")
		page.until(hasGap)

		// A state that cannot be read stops the group, though that has a member.
		r.must(r.rdb.HSet(t.Context(), r.rdb.Keys(t.Context(), "*:group:evaluators:state").Val()[0], "NEW", "no state").Err())
		r.xadd("symbol", "NEW", "price", "1")
		page.until(`text("#health") == "Stopped" && all("#health.down, #problems.grave").length == 2 && text("#problems").startsWith("The group has stopped")`)
		r.run("state delete NEW")
		page.shows("#health", "problem")

		page.call("Target.createTarget", map[string]any{"url": "about:blank"})
		page.until(`document.hidden && document.title.includes("problem")`)
		r.must(member.Process.Kill())
		page.until(`document.hidden && document.title == "Stopped · evaluators · ticklane"`)
	})
}

func TestThePageTellsManyMembersApart(t *testing.T) {
	atBothSizes(t, func(t *testing.T, browse func(*rig, string) *browser) {
		r := newRig(t, redistest.RealAddr(t))
		topic, err := shard.Open(t.Context(), r.rdb, "orders", shard.WithShards(12))
		r.must(err)
		var members sync.WaitGroup
		t.Cleanup(members.Wait)
		for i := range 12 {
			members.Go(func() {
				_ = shard.Consume(t.Context(), topic, "billing", new(shop).bill, shard.WithName(fmt.Sprint("pod-", i))) // until the test ends
			})
		}
		_, url := r.listen("serve")
		page := browse(r, url+"/"+ofShop)
		page.until(`!text("#members").includes("No owner") && new Set(all("#shards b").map((it) => getComputedStyle(it).color)).size == 12`)
		page.evaluate(`all("#shards")[0].focus()`)
		page.press("ArrowRight", "ArrowRight")
		page.shows("#notes", "^Shard 2: pod-")
		page.press("End", "ArrowLeft")
		page.until(`text("#notes").startsWith("Shard 10: ") && all("#shards :not(.aside) > b").length == 1`)
		page.fits()
		r.want(r.poll(url+"/lib/LICENSE-fancy-canvas", "."), "^Permission is hereby granted")
		page.until(`all("footer a[href$=fancy-canvas]").length == 1`)
	})
}
