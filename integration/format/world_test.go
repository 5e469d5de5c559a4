//go:build unix

package format_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

// A world is a server, and a folder in which the binary runs.
type world struct {
	*testing.T
	rdb *redis.Client
	dir string
}

func newWorld(t *testing.T) world {
	t.Parallel()
	return world{t, redistest.Client(t, redistest.RealAddr(t)), t.TempDir()}
}

func (w world) open(name string, opts ...shard.TopicOption) *shard.Topic {
	w.Helper()
	topic, err := shard.Open(w.Context(), w.rdb, name, opts...)
	w.must(err)
	return topic
}

// create makes a topic that keeps its records for as long as a snapshot may live.
func (w world) create(name string, shards int) *shard.Topic {
	w.Helper()
	topic := w.open(name, shard.WithShards(shards))
	w.run(name, "retain --age 1752000h --size 1GiB")
	return topic
}

// run returns the stdout of the binary, for a line of words without quoting.
func (w world) run(topic, line string) string {
	w.Helper()
	cmd := fleet.Ticklane(w, strings.Fields(line)...)
	cmd.Dir = w.dir
	cmd.Env = []string{"TICKLANE_REDIS=redis://" + w.rdb.Options().Addr, "TICKLANE_TOPIC=" + topic, "TICKLANE_CLOSE_AFTER=100ms"}
	return fleet.Start(w, cmd).Wait(0)
}

// list returns some fields of each row that a command prints, with spaces between them.
func (w world) list(topic, line string, fields ...string) (rows []string) {
	w.Helper()
	for text := range strings.Lines(w.run(topic, line+" --format json")) {
		var row map[string]any
		w.must(json.Unmarshal([]byte(text), &row))
		var cells []string
		for _, field := range fields {
			cells = append(cells, fmt.Sprint(row[field]))
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return rows
}

func (w world) write(name, text string) string {
	w.Helper()
	w.must(os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
	return name
}

func (w world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w world) want(what string, got, want any) {
	w.Helper()
	if !reflect.DeepEqual(got, want) {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}
