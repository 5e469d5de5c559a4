package flags

import (
	"testing"
)

func TestByteSizes(t *testing.T) {
	for text, want := range map[string]string{
		"1GiB": "1GiB", "2048kib": "2MiB", "500MB": "500MB", "1001": "1001B",
		"": "", "0": "", "-1MB": "", "1.5GB": "", "9999999999TiB": "",
	} {
		if n, err := ByteSize(text); (err != nil) != (want == "") || err == nil && SpellBytes(n) != want {
			t.Errorf("%q gives %d, %v; want %q", text, n, err, want)
		}
	}
}
