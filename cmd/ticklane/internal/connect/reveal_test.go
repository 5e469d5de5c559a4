package connect

import (
	"os"
	"path/filepath"
	"testing"
)

func TestRevealsFindsEachPassword(t *testing.T) {
	file := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(file, []byte("from-a-file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := Config{URL: "redis+sentinel://app:a%2Fb@one,two/master?sentinel_password=watch", Password: "bin", PasswordFile: file}
	for text, want := range map[string]bool{
		"a/b": true, "redis://:a%2fb@other": true, "watch": true, "bin": true, "cache:6379,password=from-a-file": true,
		"": false, "/usr/bin": false, "postgres://app:another@db": false,
	} {
		if got := c.Reveals(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
