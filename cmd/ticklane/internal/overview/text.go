package overview

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/control"
)

// Write prints o. A table has a summary above the shards or the consumers, and CSV has those alone.
func (o *Overview) Write(w io.Writer, format report.Format) error {
	switch format {
	case report.JSON:
		return report.WriteJSON(w, o)
	case report.Table:
		o.summarize(w)
	}
	if o.Ordered() {
		return report.Write(w, format, shardColumns, o.Shards)
	}
	return report.Write(w, format, consumerColumns, o.Members)
}

func (o *Overview) summarize(w io.Writer) {
	fmt.Fprintln(w, report.Text(fmt.Sprintf("Group %s of topic %s, %s.", o.Group, o.Topic, o.Mode)))
	say := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				fmt.Fprintf(w, "%-9s %s\n", label, report.Text(line))
				label = ""
			}
		}
	}
	say("Paused:", only(o.Paused, "this group, until: ticklane resume"), only(o.PublishersPaused, "the publishers, until: ticklane resume --publishers"))
	say("Stopped:", cmp.Or(o.Halted, o.Waiting, only(!o.Paused, o.Stalled)))
	say("Reshard:", o.Reshard.text())
	say("Lag:", lagText(o.Lag, o.LagSeconds))
	say("Counts:", o.counts())
	say("Timers:", only(o.Timers > 0, report.Count(o.Timers)+" waiting"+only(o.OverdueSeconds > 0, ", the oldest overdue by "+durationText(o.OverdueSeconds))))
	say("Emits to:", report.Rows(o.Outboxes, func(b Outbox) string { return b.Topic + ": behind by " + lagText(b.Lag, b.LagSeconds) })...)
	say("Traffic:", fmt.Sprintf("%s a second, %s retained", report.Of(int64(o.Rate+0.5), "record"), report.Count(o.Length)))
	say("Silence:", o.silenceText())
	if o.Ordered() {
		say("Load:", only(o.Skew > 0, fmt.Sprintf("the busiest shard has %.1f times the mean", o.Skew)))
		say("Hot keys:", report.Rows(o.Shards, Shard.hotText)...)
		members := report.Rows(o.Members, func(m Member) string { return fmt.Sprintf("%s (%s)", m.Name, report.Of(m.Shards, "shard")) })
		say("Members:", cmp.Or(strings.Join(members, ", "), "none"))
		say("Router:", fmt.Sprintf("%s, with %s to move", cmp.Or(o.Router.Owner, "none"), report.Of(o.Router.Lag, "plain entry")))
	}
	say("Stream:", o.Stream.String())
	say("Holders:", report.Rows(o.Holders, Holder.advice)...)
	say("Groups:", report.Rows(o.Groups, Group.text)...)
	say("Redis:", report.Rows(o.Servers, Server.text)...)
	fmt.Fprintln(w)
}

func only(wanted bool, text string) string {
	if wanted {
		return text
	}
	return ""
}

func lagText(records int64, seconds float64) string {
	return report.Of(records, "record") + ", " + durationText(seconds)
}

func durationText(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond).String()
}

func (o *Overview) silenceText() string {
	if o.LastPublished.IsZero() {
		return durationText(o.SilenceSeconds) + ", with no record yet"
	}
	return durationText(o.SilenceSeconds) + ", since " + o.LastPublished.Format(time.RFC3339)
}

func (f Figures) counts() string {
	text := report.Count(f.Handled) + " handled"
	add := func(n int64, what string) { text += only(n > 0, ", "+report.Count(n)+" "+what) }
	add(f.Pending, "pending")
	add(f.Parked, "parked")
	add(f.Dead, "dead")
	add(f.Evicted, "dead and evicted")
	add(f.Duplicates, "dropped as repeats")
	add(f.Lost, "LOST")
	add(f.Conflicts, "conflicts")
	add(f.Refused, "refused commits")
	return text
}

func (r *Reshard) text() string {
	if r == nil {
		return ""
	}
	return fmt.Sprintf("from %d to %d shards; this group has finished %d of the old ones", r.From, r.To, r.Finished)
}

func (s Shard) hotText() string {
	keys := report.Rows(s.HotKeys, func(k HotKey) string { return fmt.Sprintf("%.40s %.0f %%", k.Key, 100*k.Share) })
	return only(len(keys) > 0, fmt.Sprintf("shard %d: %s", s.Shard, strings.Join(keys, ", ")))
}

func (g Group) text() string {
	return fmt.Sprintf("%s: %s, %s, behind by %s%s", g.Group, g.Mode, report.Of(g.Live, "member"), lagText(g.Lag, g.LagSeconds), only(g.Paused, ", paused"))
}

func (s Server) text() string {
	limit := ", no limit"
	if s.MaxMemory > 0 {
		limit = " of " + report.Count(s.MaxMemory>>20) + " MiB"
	}
	return only(s.Addr != "", s.Addr+": ") + fmt.Sprintf("%s MiB used%s, %s", report.Count(s.Memory>>20), limit, s.Policy) +
		only(control.Server(s).Evicts(), ", which DELETES records when full")
}

var shardColumns = []string{"shard", "owner", "epoch", "lag", "lag_seconds", "rate", "handled", "parked", "dead", "length", "note"}

// Row returns the cells of a table or of CSV.
func (s Shard) Row() []string {
	return []string{
		report.Cell(s.Shard), s.Owner, report.Cell(s.Epoch), report.Cell(s.Lag), fixed(s.LagSeconds, 3), fixed(s.Rate, 1),
		report.Cell(s.Handled), report.Cell(s.Parked), report.Cell(s.Dead), report.Cell(s.Length), s.Note,
	}
}

var consumerColumns = []string{"name", "live", "handled", "pending", "oldest_seconds"}

// Row returns the cells of a competing consumer.
func (m Member) Row() []string {
	return []string{m.Name, strconv.FormatBool(m.Live), report.Cell(m.Handled), report.Cell(m.Pending), fixed(m.OldestSeconds, 3)}
}

func fixed(x float64, places int) string { return strconv.FormatFloat(x, 'f', places, 64) }
