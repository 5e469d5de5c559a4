package engine

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
)

const revision = "12345678"

func mustCodec[S any](t testing.TB) *Codec[S] {
	t.Helper()
	c, err := NewCodec[S]()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

type order struct {
	Items map[string][]int
	Next  *order
	At    time.Time
	Price float64
	Cache func() `json:"-"`
}

func TestDetachedStateSharesNothing(t *testing.T) {
	original := order{Items: map[string][]int{"a": {1}}, Next: &order{Price: 2}}
	copied := original
	if err := mustCodec[order](t).detach(&copied); err != nil || !reflect.DeepEqual(copied, original) {
		t.Fatalf("got %+v, %v", copied, err)
	}
	copied.Items["a"][0], copied.Next.Price = 9, 9
	if original.Items["a"][0] != 1 || original.Next.Price != 2 {
		t.Errorf("the original became %+v", original)
	}
}

func TestStateThatJSONWouldSpoil(t *testing.T) {
	type secretive struct{ Lines []struct{ total int } }
	if _, err := NewCodec[secretive](); err == nil || !strings.Contains(err.Error(), "total") {
		t.Errorf("an unexported field gave %v", err)
	}
	type Buys struct{ Total int }
	type Sells struct{ Total int }
	type both struct {
		Buys
		*Sells
	}
	if _, err := NewCodec[both](); err == nil || !strings.Contains(err.Error(), "engine.Buys.Total and engine.Sells.Total") {
		t.Errorf("two embedded fields of one name gave %v", err)
	}
	mustCodec[struct {
		Buys `json:"buys"`
		Sells
	}](t)
	if err := mustCodec[order](t).check(&order{Price: math.NaN()}); err == nil {
		t.Error("NaN was accepted")
	}
}

type second struct{ Text string }

func (*second) StateVersion() uint { return 2 }
func (s *second) UpgradeState(_ uint, data []byte) error {
	s.Text = "was " + string(data)
	return nil
}

func TestStateVersions(t *testing.T) {
	var s second
	if err := mustCodec[second](t).Decode(revision+"\x007", &s); err != nil || s.Text != "was 7" {
		t.Errorf("an older state gave %+v, %v", s, err)
	}
	if err := mustCodec[second](t).Decode(revision+"\x03{}", &s); err == nil || !strings.Contains(err.Error(), "version 3") {
		t.Errorf("a newer state gave %v", err)
	}
}

func FuzzDecodeState(f *testing.F) {
	f.Add(revision + "\x00" + `{"Items":{"a":[1]},"Next":{"Price":2}}`)
	f.Add("short")
	codec := mustCodec[order](f)
	f.Fuzz(func(t *testing.T, stored string) {
		var s, again order
		if codec.Decode(stored, &s) != nil {
			return
		}
		data, err := codec.append([]byte(revision), &s)
		if err == nil {
			err = codec.Decode(string(data), &again)
		}
		if err != nil || !reflect.DeepEqual(s.Items, again.Items) {
			t.Errorf("%+v came back as %+v, %v", s, again, err)
		}
	})
}
