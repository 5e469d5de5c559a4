package overview

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

// A group is behind once its oldest record has waited for behindSeconds, and a server nearly full at fullShare of its limit.
const behindSeconds, fullShare = 5, 0.9

// A topic is silent once nothing has been published for silentSeconds.
const silentSeconds = 60

// healthOf returns the gravest word that fits a group.
func healthOf(s admin.Status) string {
	return cmp.Or(
		only(s.Live() == 0 || s.Halted != "" || s.Waiting != "" || s.Stalled != "" && !s.Paused, "stopped"),
		only(s.Paused, "paused"),
		only(s.Age.Seconds() >= behindSeconds, "behind"),
		only(s.Dead > 0 || s.Lost > 0, "troubled"),
		only(s.Silence.Seconds() >= silentSeconds, "silent"),
		"live",
	)
}

// A holder that stops nothing yet is a problem once its records have waited for holdingSeconds.
const holdingSeconds = 3600

// problems returns all that is known to be wrong, as sentences, the gravest first.
func (o *Overview) problems() []string {
	alive := slices.ContainsFunc(o.Members, func(m Member) bool { return m.Live })
	stopped := cmp.Or(o.Halted, o.Waiting, only(alive && !o.Paused, o.Stalled))
	all := []string{
		only(o.Lost > 0, "Data was lost: another client removed "+report.Of(o.Lost, "record")+" that the group had yet to handle."),
		only(!alive, "No member is running"+only(o.Lag > 0, ", with "+report.Of(o.Lag, "record")+" waiting")+"."),
		only(stopped != "", "The group has stopped: "+stopped+"."),
		only(o.Paused, "The group is paused."),
		only(o.PublishersPaused, "The publishers are paused."),
		only(alive && o.LagSeconds >= behindSeconds, "The group is behind by "+lagText(o.Lag, o.LagSeconds)+"."),
		only(o.SilenceSeconds >= silentSeconds, "Nothing has been published for "+durationText(math.Floor(o.SilenceSeconds))+"."),
		only(o.Held > 0, "Dead letters hold up "+report.Of(o.Held, "key")+"."),
		only(o.Dead > 0, "The group has "+report.Of(o.Dead, "dead letter")+"."),
	}
	for _, h := range o.Holders {
		all = append(all, only(stopped != "" || h.LagSeconds >= holdingSeconds, "The "+h.advice()))
	}
	for _, b := range o.Outboxes {
		all = append(all, only(b.Waiting != "", "Emitted "+b.Waiting+"."))
	}
	for _, s := range o.Servers {
		all = append(all,
			only(s.MaxMemory > 0 && float64(s.Memory) >= fullShare*float64(s.MaxMemory), fmt.Sprintf("Redis is nearly full (%s).", s.text())),
			only(control.Server(s).Evicts(), "Redis deletes records when it is full: set maxmemory-policy to noeviction."))
	}
	return slices.DeleteFunc(all, func(text string) bool { return text == "" })
}
