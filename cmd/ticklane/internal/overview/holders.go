package overview

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker/records"
)

// A Holder is a reader for which Redis keeps records, though nothing runs that would take them, or though they stop another group.
type Holder struct {
	// Kind is "group", "notifier" or, for another program's, "Redis group".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Of is what it reads.
	Of         string  `json:"of"`
	LagSeconds float64 `json:"lag_seconds"`
	// Fix is the command that deletes it, and so frees those records.
	Fix string `json:"fix"`

	// adopted is set if a group has taken it over, so that it must not run again.
	adopted bool
}

func (h Holder) String() string {
	return fmt.Sprintf("%s %q holds %s, from %s ago", h.Kind, h.Name, h.Of, durationText(h.LagSeconds))
}

// Choice is what to do, up to the Fix.
func (h Holder) Choice() string {
	if h.adopted {
		return "it has been taken over, so"
	}
	return "run it, or"
}

func (h Holder) advice() string {
	return fmt.Sprintf("%v; %s free that with: %s", h, h.Choice(), h.Fix)
}

// A Stream is the plain stream.
type Stream struct {
	Length int64 `json:"length"`
	Bytes  int64 `json:"bytes"`
	// Trimmed is "by the retention", "once handled" or "never".
	Trimmed string `json:"trimmed"`
}

// NewStream returns the form in which a plain stream is shown.
func NewStream(s control.PlainStream) Stream {
	trimmed := map[control.Trimming]string{control.Retained: "by the retention", control.AtOnce: "once handled", control.Never: "never"}
	return Stream{s.Length, s.Bytes, trimmed[s.Trimming]}
}

func (s Stream) String() string {
	text := report.Of(s.Length, "entry") + only(s.Bytes > 0 && s.Length > 0, fmt.Sprintf(" in about %s KiB", report.Count(s.Bytes>>10+1)))
	if s.Trimmed == "never" {
		return text + ", never trimmed unless asked: ticklane retain --auto-trim-plain"
	}
	return text + ", trimmed " + s.Trimmed
}

func command(words ...string) string { return shellescape.QuoteCommand(words) }

// StreamHolders returns the abandoned Redis groups of a topic's plain stream.
func StreamHolders(s control.PlainStream, topic string) (holders []Holder) {
	for _, g := range s.Holders {
		if g.Abandoned {
			holders = append(holders, Holder{"Redis group", g.Name, "the plain stream", report.Seconds(g.Age), command("redis-cli", "XGROUP", "DESTROY", topic, g.Name), g.Adopted})
		}
	}
	return holders
}

// GroupHolders returns those of a topic's groups that have records to handle and no member.
func GroupHolders(groups []Group, topic string) (holders []Holder) {
	for _, g := range groups {
		if g.Live == 0 && g.Lag > 0 {
			holders = append(holders, Holder{"group", g.Group, "the topic's records", g.LagSeconds, command("ticklane", "delete", "group", "--topic", topic, "--group", g.Group), false})
		}
	}
	return holders
}

// NotifierHolders returns the readers of a group's outputs, or of every group's, that have records to
// deliver and no member, or that are why a group waits.
func NotifierHolders(ctx context.Context, ops *control.Admin, group, waiting string) (holders []Holder, err error) {
	readers, err := ops.Readers(ctx, group)
	for _, r := range readers {
		of, direct := Delivers(r)
		blocks := strings.Contains(waiting, r.Output+" ") && strings.Contains(waiting, fmt.Sprintf("%q", r.Group))
		if !direct || r.Lag == 0 || r.Members > 0 && !blocks {
			continue
		}
		h := Holder{"notifier", r.Group, "the " + of + " of group " + r.Path[1], report.Seconds(r.Age), ForgetCommand(r.Path[0], r.Path[1], of, r.Group), false}
		if !slices.ContainsFunc(holders, func(other Holder) bool { return other.Fix == h.Fix }) {
			holders = append(holders, h)
		}
	}
	return holders, err
}

// Delivers returns what a reader would be given with --of, and whether it is a notifier of one of the topic's own groups.
func Delivers(r control.Reader) (of string, direct bool) {
	return records.Delivered(r.Path[len(r.Path)-1]), len(r.Path) == 3 && !r.Moves
}

// ForgetCommand returns the one that deletes a notifier.
func ForgetCommand(topic, group, of, notifier string) string {
	return command("ticklane", "notify", "forget", notifier, "--of", of, "--topic", topic, "--group", group)
}

func (o *Overview) addHolders(ctx context.Context, ops *control.Admin) error {
	stream, err := ops.PlainStream(ctx)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(o.Groups), func(g Group) bool { return g.Group == o.Group })
	notifiers, err := NotifierHolders(ctx, ops, o.Group, o.Waiting)
	o.Stream, o.Holders = NewStream(stream), slices.Concat(notifiers, GroupHolders(others, o.Topic), StreamHolders(stream, o.Topic))
	return err
}
