package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"pgregory.net/rapid"
)

func sampleFrame() Frame {
	var b Builder
	b.Add("BBCA", []byte("9875"), nil)
	b.Number(5)
	b.Add("", nil, append(Ext{200, 1, 'x'}, Ext{}.WithEntry(ID{7, 1}, 3).WithIdempotencyKey("e1").WithHeader("a", "b")...))
	b.Number(500)
	return b.Seal(9)
}

func TestFrameKeepsRecordsAndSkipsUnknownExtensions(t *testing.T) {
	f := sampleFrame()
	if err := f.Verify(); err != nil || f.Count() != 2 {
		t.Fatalf("%d records, %v", f.Count(), err)
	}
	var r Record
	records := f.Records()
	if !records.Next(&r) || string(r.Key) != "BBCA" || string(r.Value) != "9875" || r.Ext != nil {
		t.Errorf("the first record is %q", r)
	}
	records.Next(&r)
	if origin := OriginOf(ID{2e15, 0}, r.Ext, Serial{}); origin.String() != "7-1.3" || r.Ext.IdempotencyKey() != "e1" || !maps.Equal(maps.Collect(r.Ext.Headers()), map[string]string{"a": "b"}) {
		t.Errorf("the second record is %q", r)
	}
	if numbers := f.Numbers(); numbers.Next() != (Serial{9, 5}) || numbers.Next() != (Serial{9, 500}) {
		t.Errorf("the numbers are %v", f.Numbers())
	}
}

func TestEveryDamageIsNoticed(t *testing.T) {
	for i := range sampleFrame() {
		f := sampleFrame()
		if f[:i].Verify() == nil {
			t.Errorf("a frame cut to %d bytes passed", i)
		}
		f[i] ^= 2
		if f.Verify() == nil {
			t.Errorf("a change of byte %d passed", i)
		}
	}
	if err := (Frame{9}).Verify(); err == nil || !strings.Contains(err.Error(), "version 9") {
		t.Errorf("a newer frame gave %v", err)
	}
}

func TestPackKeepsFramesNearTheirSize(t *testing.T) {
	var records, joined Records
	for range 100 {
		records = records.Append("k", make([]byte, 5000), nil)
	}
	for _, f := range Pack(records) {
		joined = append(joined, f.Records()...)
		if f.Verify() != nil || len(f) > FrameSize+5100 {
			t.Errorf("a frame of %d bytes: %v", len(f), f.Verify())
		}
	}
	if !bytes.Equal(joined, records) {
		t.Error("the frames hold other records")
	}
}

func TestRowsSortByNameWithinTheirKey(t *testing.T) {
	from, to := Span{Key: "k"}.Bounds()
	from, to = from[1:], to[1:]
	var members []string
	for _, name := range []string{"", "\x00", "\x00\x00", "\x00\x01", "a", "a\x00", "ab", strings.Repeat("\xff", MaxKey)} {
		row := Row{Key: "k", Name: name, Value: []byte("\xff\x00\x00v")}
		member := string((&RowChange{Span: OneRow("k", name), Value: row.Value}).AppendMember(nil))
		low, high := OneRow("k", name).Bounds()
		inRange := func(m string) bool { return low[1:] <= m && m < high[1:] }
		if !reflect.DeepEqual(DecodeRow(member), row) || member < from || member >= to || !inRange(member) || slices.ContainsFunc(members, inRange) {
			t.Errorf("row %q is stored as %q", name, member)
		}
		members = append(members, member)
	}
	if other := string((&RowChange{Span: Span{Key: "kk"}}).AppendMember(nil)); !slices.IsSorted(members) || from <= other && other < to {
		t.Errorf("out of order: %q", members)
	}
}

func TestNetComesToTheSameAsEachChangeInTurn(t *testing.T) {
	names := []string{"", "a", "a\x00", "b", "c", "d"}
	empty := func(rows map[Span]string, s Span) {
		maps.DeleteFunc(rows, func(row Span, _ string) bool { return row.sameKey(&s) && s.Has(row.From) })
	}
	rapid.Check(t, func(t *rapid.T) {
		want := map[Span]string{}
		for _, name := range names {
			want[OneRow("k", name)] = "old"
		}
		got := maps.Clone(want)
		changes := make([]RowChange, rapid.IntRange(1, 12).Draw(t, "changes"))
		for i := range changes {
			c := &changes[i]
			c.Span = OneRow(rapid.SampledFrom([]string{"k", "l"}).Draw(t, "key"), rapid.SampledFrom(names).Draw(t, "from"))
			c.Term = rapid.SampledFrom([]string{"", "", "t"}).Draw(t, "term")
			if rapid.Bool().Draw(t, "puts") {
				c.Value, c.New = []byte{byte(i)}, want[c.Span] == "" && rapid.Bool().Draw(t, "new")
				want[c.Span] = string(c.Value)
				continue
			}
			c.To = rapid.SampledFrom(append(names, c.To)).Draw(t, "to")
			empty(want, c.Span)
		}
		emptied, put := Net(changes)
		for _, span := range emptied {
			empty(got, span)
		}
		for _, c := range put {
			got[c.Span] += string(c.Value) // a sorted set would have both
		}
		if !maps.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestMessageKeepsAnyBytes(t *testing.T) {
	l := Message{ID: ID{1<<64 - 1, 2}, Key: []byte("\xff\x00"), Value: []byte("\xfe"), Fields: [][]byte{[]byte("\xfd"), {}}}
	l.Fail(errors.New(strings.Repeat("é", maxReason)), time.Now())
	got, err := DecodeMessage(string(l.Encode()))
	l.Cause = nil
	if err != nil || !reflect.DeepEqual(got, l) || len(got.Reason) > maxReason {
		t.Errorf("got %+v, %v", got, err)
	}
}

// FuzzFrame mends the checksum, so as to get past it.
func FuzzFrame(f *testing.F) {
	f.Add([]byte(sampleFrame()))
	f.Fuzz(func(t *testing.T, data []byte) {
		frame := Frame(slices.Clone(data))
		if len(frame) >= recordsAt {
			binary.LittleEndian.PutUint64(frame[sumAt:], xxhash.Sum64(frame[countAt:]))
		}
		if frame.Verify() != nil {
			return
		}
		records, numbers, count := frame.Records(), frame.Numbers(), 0
		for r := (Record{}); records.Next(&r); count++ {
			OriginOf(ID{}, r.Ext, numbers.Next())
			if size := len(r.Ext.IdempotencyKey()) + len(maps.Collect(r.Ext.Headers())); size > len(r.Ext) {
				t.Errorf("%d bytes of extensions gave %d", len(r.Ext), size)
			}
		}
		if count != frame.Count() {
			t.Errorf("%d records in a frame of %d", count, frame.Count())
		}
	})
}
