package coordinator

import (
	"testing"
	"time"
)

func TestLookout(t *testing.T) {
	type look struct {
		ms, link   int
		subscribed bool
	}
	for name, c := range map[string]struct {
		looks []look
		dead  bool // at the last look; never before
	}{
		"missed twice":             {[]look{{0, 1, true}, {250, 1, false}, {350, 1, false}}, true},
		"missed twice in a moment": {[]look{{0, 1, true}, {250, 1, false}, {349, 1, false}}, false},
		"back in between":          {[]look{{0, 1, true}, {250, 1, false}, {300, 1, true}, {500, 1, false}}, false},
		"never subscribed":         {[]look{{0, 1, false}, {250, 1, false}, {500, 1, false}}, false},
		"our link is new":          {[]look{{0, 1, true}, {250, 2, false}, {500, 2, false}}, false},
		"our link broke meanwhile": {[]look{{0, 1, true}, {250, 1, false}, {300, 0, false}, {500, 1, false}}, false},
		"we have no link":          {[]look{{0, 0, true}, {250, 0, false}, {500, 0, false}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			var l lookout
			for i, look := range c.looks {
				r := roll{members: []Member{{ID: "other"}}, link: look.link, subscribed: []bool{look.subscribed}}
				living, dead, _ := l.sort(r, time.UnixMilli(int64(look.ms)))
				if want := c.dead && i == len(c.looks)-1; (len(dead) == 1) != want || len(living)+len(dead) != 1 {
					t.Fatalf("at %d ms: living %v, dead %v", look.ms, living, dead)
				}
			}
		})
	}
}
