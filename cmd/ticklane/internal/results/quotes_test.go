package results

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
)

func TestAWatchPrintsAQuoteThatASplitHasChanged(t *testing.T) {
	out, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	c := quotesCommand{App: &cli.App{Stdout: out}, format: report.JSON}
	show := c.changes()
	for _, last := range []int64{1000, 1000, 200, 200} {
		if err := show([]ticker.Quote{{Symbol: "A", Ticks: 1, Last: ticker.Int(last)}}); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(out.Name())
	if err != nil || strings.Count(string(text), "\n") != 2 || !strings.Contains(string(text), `"last":"200"`) {
		t.Errorf("it printed %s, %v", text, err)
	}
}
