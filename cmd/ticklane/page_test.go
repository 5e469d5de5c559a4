//go:build unix

package main

import (
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

func TestThePageFollowsTheFleet(t *testing.T) {
	t.Parallel()
	const markup = "<img/src=x>"
	r := newRig(t, redistest.Addr(t))
	r.run("generate --ticks 500 --symbols 3 --shards 4")
	r.run("alert add " + markup + " above 1")
	r.start("evaluate --name " + markup)
	doomed := r.start("evaluate --name pod-2")
	r.xadd("symbol", markup, "price", "2")
	r.xadd("symbol", "BBCA", "price", markup)
	server, url := r.listen("serve")
	page := r.browse(url)

	page.until(`all(".lane").map((lane) => lane.querySelectorAll("[data-shard]").length).join() == "2,2"`)
	page.until(`new Set(all("[data-shard]").map((tile) => getComputedStyle(tile).backgroundColor)).size == 2`)
	page.until(`all("#candles g").length > 0 && all("#rate polyline").length == 2`)

	page.until(`["#lanes", "#quotes", "#fired", "#dead"].every((part) => all(part)[0].textContent.includes("` + markup + `"))`)
	page.until(`all("img").length == 0 && performance.getEntriesByType("resource").every((r) => r.name.startsWith(location.origin))`)
	page.until(`all("#quotes tr").at(-1).dispatchEvent(new Event("pointerdown")); all("#latest")[0].textContent.endsWith("close 2")`)

	r.must(doomed.Process.Kill())
	page.until(`all("[data-owner='` + markup + `'] [data-shard]").length == 4 && all(".lane").length == 1`)

	r.must(server.Process.Kill())
	page.until(`all("#link")[0].textContent == "no answer"`)
}
