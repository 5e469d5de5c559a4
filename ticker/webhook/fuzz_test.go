package webhook

import (
	"bytes"
	"encoding/json"
	"testing"
)

// No text of a user may change the shape of a body in JSON.
func FuzzTemplate(f *testing.F) {
	f.Add(`{"text":"{{symbol}} \" {{ meta.chat }}","id":{{meta.chat}}}`, `a","b":"\`)
	f.Fuzz(func(t *testing.T, text, value string) {
		body, err := parseTemplate(text, "application/json", []string{"symbol", "meta"})
		if err != nil {
			return
		}
		count := func(value string) (tokens int) {
			object, _ := json.Marshal(map[string]any{"symbol": value, "meta": map[string]string{"chat": value}})
			rendered, _ := body.render(object)
			for d := json.NewDecoder(bytes.NewReader(rendered)); ; tokens++ {
				if _, err := d.Token(); err != nil {
					return tokens
				}
			}
		}
		if got, want := count(value), count("x"); got != want && got != 0 {
			t.Errorf("the body has %d tokens, and %d with a harmless value", got, want)
		}
	})
}
