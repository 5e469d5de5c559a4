//go:build unix

// Package fleet runs the processes of a test: the ticklane binary, and members
// that do the work of package tally.
package fleet

import (
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9/logging"
)

// root is the module's folder, seen from that of a test in integration/.
const root = "../.."

// binary is where ticklane is built.
var binary string

// Main is the TestMain of a package that starts processes.
func Main(m *testing.M) {
	logging.Disable()
	if spec := os.Getenv(counterEnv); spec != "" {
		if err := runCounter(spec); err != nil {
			log.Fatal(err)
		}
		return
	}
	dir, err := os.MkdirTemp("", "ticklane-binary-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "ticklane")
	// These tests mostly wait, so the number of cores is too low a default.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	m.Run()
}

var build = sync.OnceValue(func() error {
	// go test keeps a result until a file changes that the test itself has looked at.
	for _, folder := range []string{"cmd", "ticker", "shard", "coordinator"} {
		if err := filepath.WalkDir(filepath.Join(root, folder), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", binary, root+"/cmd/ticklane").CombinedOutput(); err != nil {
		return fmt.Errorf("build ticklane: %w\n%s", err, out)
	}
	return nil
})

// Ticklane returns a command of the binary, which is built on first use.
func Ticklane(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	must(t, build())
	cmd := exec.Command(binary, args...)
	cmd.Env = []string{} // no TICKLANE_ variable of whoever runs the tests
	return cmd
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
