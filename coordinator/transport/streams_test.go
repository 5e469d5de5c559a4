package transport

import (
	"fmt"
	"reflect"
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
			do := func(streams bool, args ...any) *resp.Call {
				c := resp.CommandAt("a", args...)
				c.Streams = streams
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

func entriesOf(c *resp.Call) string {
	return fmt.Sprintf("%q %q", c.Reply.Field("a").Entries(), c.Reply.Field("b").Entries())
}

func FuzzReadStreams(f *testing.F) {
	f.Add([]byte("*1\r\n*2\r\n$1\r\na\r\n*1\r\n*2\r\n$3\r\n1-1\r\n*2\r\n$1\r\nk\r\n$1\r\nv\r\n"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if len(raw) == 0 || len(raw) > 1<<10 {
			return
		}
		streams, _ := readStreams(raw)
		for _, entries := range (resp.Reply{Value: streams}).Pairs() {
			if n := len(entries.Entries()); n > len(raw) {
				t.Errorf("%d bytes gave %d entries", len(raw), n)
			}
		}
	})
}
