//go:build unix

package programs_test

import (
	"context"
	"fmt"
	"maps"
	"testing"

	"github.com/ticklane/ticklane/shard"
)

// A fill is the nth of its order.
type fill struct {
	Account   string
	N, Amount int
}

func byAccount(_ context.Context, r *shard.Record, _ *struct{}) error {
	f, err := shard.JSONValue[fill](r)
	r.EmitTo("exposure", f.Account, r.Value())
	return err
}

type exposure struct {
	Sum, Disorder int
	// Last is the last fill of each order.
	Last map[string]int
}

func (e exposure) Clone() exposure { return exposure{e.Sum, e.Disorder, maps.Clone(e.Last)} }

func sumUp(_ context.Context, r *shard.Record, e *exposure) error {
	f, err := shard.JSONValue[fill](r)
	from, _ := r.Emitter()
	if e.Last == nil {
		e.Last = map[string]int{}
	}
	if f.N != e.Last[from.Key]+1 {
		e.Disorder++
	}
	e.Sum, e.Last[from.Key] = e.Sum+f.Amount, f.N
	return err
}

func TestExposureByAccountFromOrdersByID(t *testing.T) {
	const orders, fills, accounts = 300, 10, 50
	onBoth(t, []string{"trades", "exposure"}, func(r *rig) {
		want := map[string]int{}
		r.torment(func(round int) {
			for i := range orders * fills {
				order, account := i%orders, fmt.Sprint("A-", i%orders%accounts)
				r.send("trades", fmt.Sprint(order), fmt.Sprintf(`{"Account":%q,"N":%d,"Amount":%d}`, account, round*fills+i/orders+1, i), true)
				want[account] += i
			}
		})
		got := map[string]int{}
		r.must(shard.States(r.Context(), r.topics["exposure"], group, func(account string, e *exposure) error {
			got[account] = e.Sum
			if e.Disorder > 0 {
				r.Errorf("%s has had %d fills out of order", account, e.Disorder)
			}
			return nil
		}))
		if !maps.Equal(got, want) {
			r.Errorf("the sums are %v, want %v", got, want)
		}
	})
}

func byOrder(_ context.Context, r *shard.Record, _ *struct{}) error {
	r.EmitTo("both", string(r.Value()), nil)
	return nil
}

func join(_ context.Context, r *shard.Record, pair *struct{ Order, Payment string }) error {
	if from, _ := r.Emitter(); from.Topic == "orders" {
		pair.Order += from.Key
	} else {
		pair.Payment += from.Key
	}
	if pair.Order != "" && pair.Payment != "" {
		r.Emit("results", []byte(pair.Order+" "+pair.Payment))
	}
	return nil
}

func TestOrdersAndPaymentsAreJoined(t *testing.T) {
	const perRound = 500
	onBoth(t, []string{"orders", "payments", "both"}, func(r *rig) {
		want := map[string][]string{}
		r.torment(func(round int) {
			for i := round * perRound; i < (round+1)*perRound; i++ {
				paid := rounds*perRound - 1 - i // so half of the payments come first
				r.send("orders", fmt.Sprint("order-", i), fmt.Sprint(i), true)
				r.send("payments", fmt.Sprint("payment-", paid), fmt.Sprint(paid), false)
				want[fmt.Sprint(i)] = []string{fmt.Sprintf("order-%d payment-%[1]d", i)}
			}
		})
		r.wantOutput("both", want)
	})
}
