//go:build unix

package upgrade_test

import (
	"slices"
	"strings"
)

// A part is one use of ticklane, on topics of its own. It knows what its results must be in the end.
type part interface {
	topics() []string
	// create has a release make the topics, and store every kind of result that it can.
	create(build)
	// work has a build handle all that waits, and some more.
	work(build)
	// leaveUnfinished has a build leave every kind of work that it can, and no member running.
	leaveUnfinished(build)
	// lines print what is stored.
	lines() []string
	// members are the lines that drain the part's groups.
	members() []string
	// finish has this build carry on, and checks the results.
	finish()
}

// A history is what has happened to some topics before this build meets them.
type history struct {
	// releases are those that have run, in order. Each but the first began with its own upgrade.
	releases []build
	// idle is set if the last has done nothing but that.
	idle bool
}

// histories has each release alone, and each followed by all later ones.
func histories(releases []build) (all []history) {
	for i := range releases {
		all = append(all, history{releases: releases[i : i+1]})
		if i < len(releases)-1 {
			all = append(all, history{releases: releases[i:]}, history{releases: releases[i:], idle: true})
		}
	}
	return all
}

func (h history) first() build { return h.releases[0] }

func (h history) last() build { return h.releases[len(h.releases)-1] }

func (h history) String() string {
	var names []string
	for _, b := range h.releases {
		names = append(names, b.name)
	}
	if h.idle {
		names = append(names, "idle")
	}
	return strings.Join(names, "-")
}

// live takes the parts through h.
func (r *rig) live(h history, parts ...part) {
	for i, b := range h.releases {
		for _, p := range parts {
			if i == 0 {
				p.create(b)
			} else {
				for _, topic := range p.topics() {
					r.upgrade(b, topic)
				}
			}
			if !h.idle || b != h.last() {
				p.work(b)
				p.leaveUnfinished(b)
			}
		}
	}
}

func linesOf(parts ...part) (lines []string) {
	for _, p := range parts {
		lines = slices.Concat(lines, p.lines())
	}
	return lines
}
