package localredis_test

import (
	"net"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

func TestWithoutAProgramStartsMiniredis(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("TICKLANE_TEST_SERVER", "")
	server, err := localredis.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if server.Kind != localredis.Miniredis {
		t.Errorf("kind = %q, want %q", server.Kind, localredis.Miniredis)
	}
	if err := redistest.Client(t, server.Addr).Ping(t.Context()).Err(); err != nil {
		t.Error(err)
	}
}

func TestAChosenServerThatIsMissingIsAnError(t *testing.T) {
	t.Setenv("TICKLANE_TEST_SERVER", "no-such-server")
	if _, err := localredis.Start(t.Context()); err == nil || !strings.Contains(err.Error(), "no-such-server") {
		t.Errorf("error = %v, want one that names the server", err)
	}
}

func TestRestartKeepsTheAddressAndTheFiles(t *testing.T) {
	server := redistest.Process(t, "--appendonly", "yes", "--appendfsync", "always")
	rdb := redistest.Client(t, server.Addr)
	if err := rdb.Set(t.Context(), "key", "kept", 0).Err(); err != nil {
		t.Fatal(err)
	}
	if err := server.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got, err := rdb.Get(t.Context(), "key").Result(); got != "kept" {
		t.Errorf("after the restart: got %q, %v", got, err)
	}
}

func TestCloseEndsTheServer(t *testing.T) {
	server := redistest.Process(t)
	conn, err := net.Dial("tcp", server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Read(make([]byte, 1)); err == nil {
		t.Error("the connection outlived the server")
	}
}

func TestStartSaysWhyTheServerExited(t *testing.T) {
	if localredis.Program() == "" {
		redistest.Skip(t, "redis-server or valkey-server on PATH")
	}
	_, err := localredis.Start(t.Context(), "--no-such-setting", "1")
	if err == nil || !strings.Contains(err.Error(), "no-such-setting") {
		t.Errorf("error = %v, want the server's complaint", err)
	}
}
