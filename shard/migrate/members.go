package migrate

import (
	"context"
	_ "embed"
	"fmt"
)

//go:embed shut_out.lua
var shutOutScript string

// shutOut keeps the members of every build out of a topic and its outputs, unless one is live.
func (u *upgrade) shutOut(ctx context.Context) error {
	for {
		family, err := u.family(ctx)
		if err != nil {
			return err
		}
		keys, args := rosters(family)
		reply, err := u.rdb.Eval(ctx, shutOutScript, keys, args...).StringSlice()
		switch {
		case err != nil:
			return err
		case reply[0] == "live":
			return fmt.Errorf("member %q of %s is live: stop all members and notifiers first; one that was killed counts until its lease ends", reply[1], reply[2])
		case reply[0] == "ok":
			return nil
		}
	}
}

// rosters returns the keys and arguments of shut_out.lua.
func rosters(family []*topic) (keys []string, args []any) {
	add := func(kind string, detail any, first, second string) {
		keys, args = append(keys, first, second), append(args, kind, detail)
	}
	for _, t := range family {
		add("topic", len(t.groups), t.home("meta"), t.home("groups"))
		for _, g := range t.groups {
			whose := fmt.Sprintf("group %q", g.name)
			if !g.ordered {
				add("consumers", whose, t.ofGroup(g, "consumers"), t.ofGroup(g, "live"))
				continue
			}
			for _, generation := range t.generationsAfter(g.generation - 1) {
				add("roster", whose, t.ofGeneration(g, generation, "members"), t.ofGeneration(g, generation, "roster"))
			}
		}
		add("roster", "the router", t.home("router:members"), t.home("router:roster"))
	}
	return keys, args
}
