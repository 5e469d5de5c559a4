//go:build unix

package upgrade_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

const (
	root         = "../.."
	releasesFile = root + "/.ci/releases"
	buildRelease = root + "/.ci/build-release"
)

// presentFormat is the one in which this tree stores a new topic.
const presentFormat = 3

// formats has that of each release.
var formats = map[string]int{"7f3c999": 1, "0eff55d": 2}

// A build is one version of ticklane.
type build struct {
	name   string
	format int
	// ticklane is the path of its binary, and orders that of the program in the folder orders.
	ticklane, orders string
}

// programs is the folder for the builds of orders.
var programs string

var loaded struct {
	sync.Mutex
	releases []build
	present  build
}

// builds returns the releases, oldest first, and this tree.
func builds(t *testing.T) (releases []build, present build) {
	t.Helper()
	if localredis.Program() == "" {
		redistest.Skip(t, "redis-server or valkey-server on PATH")
	}
	loaded.Lock()
	defer loaded.Unlock()
	if loaded.releases == nil {
		for _, commit := range releasedCommits(t) {
			releases = append(releases, buildCommit(t, commit))
		}
		loaded.present = build{name: "present", format: presentFormat, ticklane: fleet.Ticklane(t).Path}
		loaded.present.orders = buildOrders(t, loaded.present, root)
		loaded.releases = releases
	}
	return loaded.releases, loaded.present
}

// forOlderFormats runs a test for each release whose topics need an upgrade.
func forOlderFormats(t *testing.T, test func(t *testing.T, old build)) {
	forFormatsBefore(t, presentFormat, test)
}

func forFormatsBefore(t *testing.T, format int, test func(t *testing.T, old build)) {
	t.Parallel()
	releases, _ := builds(t)
	for _, release := range releases {
		if release.format < format {
			t.Run(release.name, func(t *testing.T) { test(t, release) })
		}
	}
}

func releasedCommits(t *testing.T) []string {
	list, err := os.ReadFile(releasesFile)
	commits := strings.Fields(string(list))
	if len(commits) == 0 {
		t.Fatalf("%s names no commit: %v", releasesFile, err)
	}
	for _, commit := range commits {
		if exec.Command("git", "cat-file", "-e", commit).Run() != nil {
			redistest.Skip(t, "git, and a clone whose history has commit "+commit)
		}
	}
	return commits
}

// buildCommit takes the binary from the user's cache if it is there.
func buildCommit(t *testing.T, commit string) build {
	b := build{name: commit[:7], format: formats[commit[:7]]}
	if b.format == 0 {
		t.Fatalf("add release %s to the table formats", b.name)
	}
	folder := output(t, buildRelease, commit)
	b.ticklane = filepath.Join(folder, "ticklane")
	b.orders = buildOrders(t, b, filepath.Join(folder, "src"))
	return b
}

// buildOrders builds the files of the program that b's format allows, against the module in a folder.
func buildOrders(t *testing.T, b build, module string) (path string) {
	path = filepath.Join(programs, "orders-"+b.name)
	args := []string{"-C", module, "build", "-buildvcs=false", "-ldflags=-w", "-o", path}
	files, err := filepath.Glob("orders/*.go")
	must(t, err)
	for _, file := range files {
		var needs int
		_, _ = fmt.Sscanf(file, "orders/format%d.go", &needs) // any other file needs none
		if needs <= b.format {
			file, err = filepath.Abs(file)
			must(t, err)
			args = append(args, file)
		}
	}
	output(t, "go", args...)
	return path
}

func output(t *testing.T, program string, args ...string) string {
	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, &log)
	}
	return strings.TrimSpace(string(out))
}
