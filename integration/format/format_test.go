//go:build unix

// Package format_test opens checked-in snapshots of what each format stores, and carries their story on.
// The market is reached through the binary, and the rest through package shard.
package format_test

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/shard"
)

// A snapshot is the DUMP of every key that a release left on Redis 7.0, halfway through a
// story. It stands for users' data, so it is never written again; a new format gets another.
const newest = "testdata/format3.json"

var write = flag.Bool("format.write", false, "write the newest format's snapshot, unless it exists")

func TestMain(m *testing.M) { fleet.Main(m) }

func TestFormat3CarriesOn(t *testing.T) {
	w := newWorld(t)
	w.restore(newest)
	w.secondHalf()
	w.secondHalfOfFormat2()
	w.secondHalfOfFormat3()
}

func TestNewerFormatIsRefused(t *testing.T) {
	w := newWorld(t)
	w.restore(newest)
	meta := w.rdb.Keys(t.Context(), "*:orders:meta").Val()[0]
	w.must(w.rdb.HSet(t.Context(), meta, "format", 4).Err())
	if _, err := shard.Open(t.Context(), w.rdb, "orders"); err == nil || !strings.Contains(err.Error(), "format 4") {
		t.Errorf("Open gives %v", err)
	}
}

// This build's own data must tell the same story as the snapshot.
func TestPresentFormatCarriesOn(t *testing.T) {
	w := newWorld(t)
	w.firstHalf()
	w.firstHalfOfFormat2()
	w.firstHalfOfFormat3()
	if *write {
		dumps := map[string][]byte{}
		for _, key := range w.rdb.Keys(t.Context(), "*").Val() {
			dumps[key] = []byte(w.rdb.Dump(t.Context(), key).Val())
		}
		file, err := os.OpenFile(newest, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		w.must(err)
		encoder := json.NewEncoder(file)
		encoder.SetIndent("", " ")
		w.must(errors.Join(encoder.Encode(dumps), file.Close()))
	}
	w.secondHalf()
	w.secondHalfOfFormat2()
	w.secondHalfOfFormat3()
}

func (w world) restore(snapshot string) {
	var dumps map[string][]byte
	data, err := os.ReadFile(snapshot)
	w.must(errors.Join(err, json.Unmarshal(data, &dumps)))
	for key, dump := range dumps {
		w.must(w.rdb.Restore(w.Context(), key, 0, string(dump)).Err())
	}
}
