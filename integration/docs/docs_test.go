//go:build unix

// Package docs_test runs the programs and command lines of README.md, CHANGELOG.md and docs/*.md, as they stand there.
// It does so for this tree's pages, and for what the last release's pages have besides.
//
// A page's Go blocks are compiled together. Every other block needs an entry in the table trials, which runs
// it and checks its effects, or says why it cannot run here.
package docs_test

import (
	"slices"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/fleet"
)

func TestMain(m *testing.M) { fleet.Main(m) }

func TestThePagesOfThisTree(t *testing.T) {
	t.Parallel()
	tryPages(t, presentPages(t), nil)
}

func TestThePagesOfTheLastRelease(t *testing.T) {
	t.Parallel()
	tryPages(t, releasedPages(t), presentPages(t))
}

func TestEveryTrialHasABlock(t *testing.T) {
	blocks := blocksOf(slices.Concat(presentPages(t), releasedPages(t)))
	for _, trial := range trials {
		if !slices.ContainsFunc(blocks, trial.fits) {
			t.Errorf("no block has %q, so delete its trial", trial.mark)
		}
	}
}

// tryPages leaves out what is the same in the pages that are tried elsewhere.
func tryPages(t *testing.T, pages, elsewhere []*page) {
	tried := blocksOf(elsewhere)
	isNew := func(b block) bool { return !slices.ContainsFunc(tried, b.equals) }
	commands := readCommands(t)
	for _, p := range pages {
		if p.name != "CHANGELOG.md" { // which names what is gone
			t.Run(p.name+"/prose", func(t *testing.T) { commands.checkProse(t, p) })
		}
		if slices.ContainsFunc(p.blocksIn("go"), isNew) {
			t.Run(p.name+"/go", func(t *testing.T) {
				t.Parallel()
				tryGo(t, p)
			})
		}
		for _, b := range p.blocks {
			if b.language != "go" && b.language != "mermaid" && isNew(b) {
				t.Run(b.String(), func(t *testing.T) {
					t.Parallel()
					tryBlock(t, b, trials, commands)
				})
			}
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
