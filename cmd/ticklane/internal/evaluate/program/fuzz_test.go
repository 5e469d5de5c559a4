package program

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzReply(f *testing.F) {
	f.Add(`{"key":"k","state":{"n":1},"emit":[{"output":"o","value":"v"}],"timers":[{"name":"t","after":"7d"},{"name":"u","at":"2025-02-21T02:00:00Z"}]}`)
	f.Add(`{"key":"k","error":"busy","retry_after":"1s"}`)
	f.Fuzz(func(t *testing.T, line string) {
		var r reply
		if r.parse([]byte(line)) != nil {
			return
		}
		if !json.Valid([]byte(strings.TrimSpace(line))) || r.Key == nil || r.State != nil && !json.Valid(r.State) {
			t.Errorf("it is taken for the reply %+v", r)
		}
	})
}
