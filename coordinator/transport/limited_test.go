package transport

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

func TestStreamsAreReadAsGoRedisWould(t *testing.T) {
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			rdb := redis.NewClient(&redis.Options{Addr: redistest.RealAddr(t), Protocol: protocol})
			defer rdb.Close()
			do := func(limited bool, args ...any) *resp.Call {
				c := resp.CommandAt("a", args...)
				if limited {
					c.Limit = 1 << 10
				}
				Wrap(rdb).Exchange(t.Context(), c)
				return c
			}
			do(false, "XADD", "a", "1-1", "", "", "*2\r\n$1", "\r\n")
			do(false, "XADD", "a", "1-2", "gone", "soon")
			do(false, "XADD", "a", "2-0", "a", "1", "b", "2", "a", "3")
			do(false, "XADD", "b", "3-0", "k", "v")
			do(false, "XGROUP", "CREATE", "a", "g", "0")
			do(false, "XREADGROUP", "GROUP", "g", "c", "STREAMS", "a", ">")
			do(false, "XDEL", "a", "1-2")
			for _, c := range []struct {
				read    []any
				entries int
			}{
				{[]any{"XREAD", "STREAMS", "a", "b", "0", "0"}, 3},
				{[]any{"XREAD", "STREAMS", "a", "9"}, 0},
				{[]any{"XREADGROUP", "GROUP", "g", "c", "STREAMS", "a", "0"}, 3},
				{[]any{"XREADGROUP", "GROUP", "none", "c", "STREAMS", "a", ">"}, 0},
			} {
				got, want := do(true, c.read...), do(false, c.read...)
				gotEntries, wantEntries := entriesOf(got), entriesOf(want)
				if !reflect.DeepEqual(got.Err, want.Err) || gotEntries != wantEntries || len(got.Reply.Field("a").Entries())+len(got.Reply.Field("b").Entries()) != c.entries {
					t.Errorf("%v: got %s, %v; want %s, %v", c.read, gotEntries, got.Err, wantEntries, want.Err)
				}
			}
		})
	}
}

func entriesOf(c *resp.Call) (text string) {
	for _, e := range append(c.Reply.Field("a").Entries(), c.Reply.Field("b").Entries()...) {
		text += fmt.Sprintf("%s %q %v, ", e.ID, e.Fields, e.Cut)
	}
	return text
}

func TestAReplyIsCutAfterItsLastWholeItem(t *testing.T) {
	rdb := redistest.Client(t, redistest.Addr(t))
	long := strings.Repeat("x", 1000)
	for _, id := range []string{"1-0", "2-0", "3-0"} {
		rdb.Do(t.Context(), "XADD", "a", id, "f", long)
		rdb.HSet(t.Context(), "h", id, long)
	}
	for limit, whole := range map[int]int{500: 0, 1500: 1, 2500: 2, 3500: 3} {
		read, get := resp.CommandAt("a", "XREAD", "STREAMS", "a", "0"), resp.Command("HMGET", "h", "none", "1-0", "2-0", "3-0")
		read.Limit, get.Limit = limit, limit
		if err := resp.Run(t.Context(), Wrap(rdb), read, get); err != nil || read.Cut != (whole < 3) || get.Cut != (whole < 3) {
			t.Fatalf("at %d bytes: cut %v and %v, %v", limit, read.Cut, get.Cut, err)
		}
		want := []resp.Entry{{ID: "1-0", Fields: []string{"f", long}}, {ID: "2-0", Fields: []string{"f", long}}, {ID: "3-0", Fields: []string{"f", long}}}
		if whole < 3 {
			want = append(want[:whole], resp.Entry{ID: want[whole].ID, Cut: true})
		}
		if got := read.Reply.Field("a").Entries(); !reflect.DeepEqual(got, want) {
			t.Errorf("at %d bytes: got the entries %.20v", limit, got)
		}
		if got := get.Reply.Texts(); !slices.Equal(got, []string{"", long, long, long}[:1+whole]) {
			t.Errorf("at %d bytes: got the texts %.20q", limit, got)
		}
	}
}

func FuzzReadStreams(f *testing.F) {
	f.Add([]byte("*1\r\n*2\r\n$1\r\na\r\n*1\r\n*2\r\n$3\r\n1-1\r\n*2\r\n$1\r\nk\r\n$1\r\nv\r\n"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if len(raw) == 0 || len(raw) > 1<<10 {
			return
		}
		streams, _ := (&limitedReply{raw: raw}).value(true)
		for _, entries := range (resp.Reply{Value: streams}).Pairs() {
			if n := len(entries.Entries()); n > len(raw) {
				t.Errorf("%d bytes gave %d entries", len(raw), n)
			}
		}
	})
}
