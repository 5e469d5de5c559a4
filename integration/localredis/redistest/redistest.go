// Package redistest gives each test a Redis of its own: a container if
// TICKLANE_TEST_IMAGE names an image, else whatever localredis starts.
//
// It is apart from localredis so that testcontainers stays out of the binary.
package redistest

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/ticklane/ticklane/integration/localredis"
)

// Patience is how long Eventually waits before it calls a test stuck. Change it
// only before any test has started.
var Patience = 90 * time.Second

// Addr starts a server that lives as long as the test. It may be miniredis.
func Addr(t testing.TB) string {
	t.Helper()
	if image := os.Getenv("TICKLANE_TEST_IMAGE"); image != "" {
		return container(t, image)
	}
	return start(t).Addr
}

// RealAddr is Addr for a test that miniredis cannot serve.
func RealAddr(t testing.TB) string {
	t.Helper()
	if os.Getenv("TICKLANE_TEST_IMAGE") == "" {
		needProgram(t)
	}
	return Addr(t)
}

// Process starts a real server as a child process, which the test may kill and restart.
func Process(t testing.TB, args ...string) *localredis.Server {
	t.Helper()
	needProgram(t)
	return start(t, args...)
}

// Client connects to addr for as long as the test lives.
func Client(t testing.TB, addr string) *redis.Client {
	rdb := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { _ = rdb.Close() })
	return rdb
}

// Skip skips a test for want of something, or fails it if TICKLANE_TEST_STRICT is set.
func Skip(t testing.TB, want string) {
	t.Helper()
	if os.Getenv("TICKLANE_TEST_STRICT") != "" {
		t.Fatalf("%s needs %s", t.Name(), want)
	}
	t.Skipf("%s needs %s", t.Name(), want)
}

// Eventually waits for a condition that another process brings about, and so
// can only be polled.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	stuck := time.Now().Add(Patience)
	for asked := time.Now(); !holds(); asked = time.Now() {
		if asked.After(stuck) {
			t.Fatalf("gave up waiting until %s", what)
		}
		// A costly question is asked less often, lest it starve what it waits for.
		<-time.After(min(max(5*time.Millisecond, 5*time.Since(asked)), 100*time.Millisecond))
	}
}

// Await waits for an event, as long as Eventually would.
func Await(t testing.TB, what string, event <-chan struct{}) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(Patience):
		t.Fatalf("gave up waiting until %s", what)
	}
}

func needProgram(t testing.TB) {
	t.Helper()
	if localredis.Program() == "" {
		Skip(t, "redis-server or valkey-server on PATH")
	}
}

func start(t testing.TB, args ...string) *localredis.Server {
	t.Helper()
	server, err := localredis.Start(t.Context(), args...)
	must(t, err)
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return server
}

func container(t testing.TB, image string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	c, err := testcontainers.Run(ctx, image,
		testcontainers.WithExposedPorts("6379/tcp"),
		testcontainers.WithWaitStrategy(wait.ForLog("Ready to accept connections"), wait.ForListeningPort("6379/tcp")))
	testcontainers.CleanupContainer(t, c)
	if err != nil {
		t.Fatalf("run image %s: %v", image, err)
	}
	addr, err := c.PortEndpoint(ctx, "6379/tcp", "")
	must(t, err)
	return addr
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
