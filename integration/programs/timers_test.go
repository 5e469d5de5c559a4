//go:build unix

package programs_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
)

// patience stands for the 30 s of an unpaid order, and for the quiet that ends a visit.
// It is about as long as a round, so that records fall on either side of it.
const patience = 150 * time.Millisecond

func expire(_ context.Context, r *shard.Record, open *bool) error {
	switch _, fired := r.Timer(); {
	case fired:
		r.Emit("results", []byte("cancelled"))
		r.DeleteState()
	case string(r.Value()) == "placed":
		*open = true
		r.SetTimer("unpaid", r.Time().Add(patience), nil)
	case *open:
		r.Emit("results", []byte("paid"))
		r.CancelTimer("unpaid")
		r.DeleteState()
	default:
		r.Emit("results", []byte("refunded"))
		r.DeleteState()
	}
	return nil
}

func TestAnUnpaidOrderIsCancelled(t *testing.T) {
	const perRound = 900
	onBoth(t, []string{"unpaid"}, func(r *rig) {
		r.torment(func(round int) {
			for i := round * perRound; i < (round+1)*perRound; i++ {
				r.send("unpaid", fmt.Sprint(i), "placed", i%2 == 0)
				// A third is paid at once, a third in the next round, and a third never.
				if paid := i - i%3*perRound; i%3 < 2 && paid >= 0 {
					r.send("unpaid", fmt.Sprint(paid), "paid", paid%2 == 0)
				}
			}
		})
		want := map[string][]string{}
		for order, events := range r.events(r.topics["unpaid"]) {
			switch {
			case len(events) == 1:
				want[order] = []string{"cancelled"}
			case events[1].at.Sub(events[0].at) < patience:
				want[order] = []string{"paid"}
			default:
				want[order] = []string{"cancelled", "refunded"}
			}
		}
		r.wantOutput("unpaid", want)
	})
}

func closeVisit(_ context.Context, r *shard.Record, clicks *int) error {
	if _, fired := r.Timer(); fired {
		r.Emit("results", fmt.Append(nil, *clicks))
		r.DeleteState()
		return nil
	}
	*clicks++
	r.SetTimer("quiet", r.Time().Add(patience), nil)
	return nil
}

func TestAWindowClosesWhenItsKeyIsQuiet(t *testing.T) {
	onBoth(t, []string{"clicks"}, func(r *rig) {
		r.torment(func(round int) {
			for i := range 2000 {
				if user := i % 400; user%(round+1) == 0 || user%7 == round {
					r.send("clicks", fmt.Sprint(user), "", true)
				}
			}
		})
		want := map[string][]string{}
		for user, events := range r.events(r.topics["clicks"]) {
			for first, i := 0, 1; i <= len(events); i++ {
				if i == len(events) || events[i].at.Sub(events[i-1].at) >= patience {
					first, want[user] = i, append(want[user], fmt.Sprint(i-first))
				}
			}
		}
		r.wantOutput("clicks", want)
	})
}
