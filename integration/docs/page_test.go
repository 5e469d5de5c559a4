//go:build unix

package docs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

const root = "../.."

// A page is a file of Markdown.
type page struct {
	name   string
	blocks []block
	// prose is the text outside the blocks.
	prose string
}

// A block is fenced code.
type block struct {
	page           *page
	line           int
	language, text string
	// after is the prose up to the next block.
	after string
}

func (b block) String() string { return fmt.Sprintf("%s:%d", b.page.name, b.line) }

func (b block) equals(other block) bool { return b.language == other.language && b.text == other.text }

func parsePage(name, text string) *page {
	p := &page{name: name}
	inBlock := false
	for i, line := range strings.SplitAfter(text, "\n") {
		language, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence && !inBlock:
			p.blocks = append(p.blocks, block{page: p, line: i + 2, language: language})
			inBlock = true
		case isFence:
			inBlock = false
		case inBlock:
			p.blocks[len(p.blocks)-1].text += line
		default:
			p.prose += line
			if len(p.blocks) > 0 {
				p.blocks[len(p.blocks)-1].after += line
			}
		}
	}
	return p
}

func (p *page) blocksIn(language string) (blocks []block) {
	for _, b := range p.blocks {
		if b.language == language {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

func blocksOf(pages []*page) (blocks []block) {
	for _, p := range pages {
		blocks = append(blocks, p.blocks...)
	}
	return blocks
}

func presentPages(t testing.TB) (pages []*page) {
	files, err := filepath.Glob(root + "/docs/*.md")
	must(t, err)
	if len(files) == 0 {
		t.Fatal("found no pages")
	}
	for _, file := range append(files, root+"/README.md", root+"/CHANGELOG.md") {
		pages = append(pages, parsePage(filepath.Base(file), read(t, file)))
	}
	return pages
}

// releasedPages leaves out the page on upgrading, which tells how to get to that release and not how to use it.
func releasedPages(t testing.TB) (pages []*page) {
	commits := strings.Fields(read(t, root+"/.ci/releases"))
	commit := commits[len(commits)-1]
	files, err := exec.Command("git", "-C", root, "ls-tree", "--name-only", commit, "README.md", "docs/").Output()
	if err != nil {
		redistest.Skip(t, "git, and a clone whose history has commit "+commit)
	}
	for file := range strings.FieldsSeq(string(files)) {
		if path.Ext(file) == ".md" && file != "docs/upgrading.md" {
			text, err := exec.Command("git", "-C", root, "show", commit+":"+file).Output()
			must(t, err)
			pages = append(pages, parsePage(path.Base(file), string(text)))
		}
	}
	return pages
}

func read(t testing.TB, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	must(t, err)
	return string(text)
}
