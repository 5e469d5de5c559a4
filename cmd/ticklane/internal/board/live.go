package board

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
)

// The terminal's own screen is left as it is, and comes back afterwards.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l"
	leaveScreen = "\x1b[?25h\x1b[?1049l"
	home        = "\x1b[H"
	clearLine   = "\x1b[K"
	clearBelow  = "\x1b[J"
)

// A Live board fills a terminal, and is drawn again and again.
type Live struct {
	w    io.Writer
	zone *time.Location
}

// NewLive takes over the terminal until Close.
func NewLive(w io.Writer, zone *time.Location) *Live {
	fmt.Fprint(w, enterScreen)
	return &Live{w, zone}
}

// Close gives the terminal back.
func (l *Live) Close() { fmt.Fprint(l.w, leaveScreen) }

// Draw shows the first of the quotes that fit, or by symbol the busiest.
func (l *Live) Draw(s Screen, quotes []ticker.Quote, order Order) error {
	q, first := Query{Order: order, Limit: max(1, s.Height-2)}, "first" // with a heading and a footer
	if order == BySymbol {
		q.Order, first = ByTicks, "busiest"
	}
	shown, _ := q.Of(quotes)
	shown, _ = Query{Order: order}.Of(shown)
	var table strings.Builder
	if err := Write(&table, shown, l.zone); err != nil {
		return err
	}

	frame := home
	for i, line := range strings.Split(strings.TrimSuffix(table.String(), "\n"), "\n") {
		line = s.clip(line)
		if i > 0 {
			line = s.tint(line, cmp.Compare(roughly(shown[i-1].Change), 0))
		}
		frame += line + clearLine + "\n"
	}
	footer := report.Of(len(quotes), "symbol")
	if len(shown) < len(quotes) {
		footer = fmt.Sprintf("The %s %d of %s", first, len(shown), footer)
	}
	_, err := fmt.Fprint(l.w, frame, s.clip(footer+". Ctrl-C ends."), clearBelow)
	return err
}
