package bench

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

// WriteText prints the settings, the versions and the hardware, and then the tables that have something to show.
func (r *Report) WriteText(w io.Writer) error {
	var out strings.Builder
	r.writePreamble(&out)
	section := func(title string, t Table) {
		if !t.empty() {
			fmt.Fprintf(&out, "\n%s\n\n%s", title, t.Markdown())
		}
	}
	section("Rows", r.rowTable())
	section("Order", r.orderTable())
	if !r.Environment.Imitation {
		section("Ticks a second", r.RateTable())
		section("Cost of a tick", r.costTable())
		section("Masters", r.MasterTable())
		section("Milliseconds from a tick's due time", r.LatencyTable())
		section("Ratios", r.RatioTable())
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (r *Report) writePreamble(w io.Writer) {
	c, e := r.Config, r.Environment
	aof := "off"
	if e.AOF {
		aof = "on"
	}
	fmt.Fprintf(w, "Server:   %s, masters %d, AOF %s\n", printable(e.Software), e.Masters, aof)
	fmt.Fprintf(w, "Client:   %s, %d cores, %s\n", e.CPU, e.Cores, e.System)
	fmt.Fprintf(w, "Versions: %s\n", strings.Join(e.Versions, ", "))
	fmt.Fprintf(w, "Workload: symbols %s, shards %d, members %d, seed %d\n", commas(c.Symbols), c.Shards, c.Members, c.Seed)
	if e.Imitation {
		fmt.Fprintln(w, "This server is an imitation, so only order is compared, and no speeds are shown.")
		return
	}
	fmt.Fprintf(w, "Runs:     up to %d, each of about %v and at most %s ticks, all verified\n", c.Runs, c.Time, commas(c.Ticks))
	if r.Release != "" {
		fmt.Fprintf(w, "Release:  %.7s, to which the figures in brackets are ratios\n", r.Release)
	}
}

// printable keeps what a server calls itself from steering a terminal.
func printable(s string) string { return strings.Trim(strconv.QuoteToGraphic(s), `"`) }
