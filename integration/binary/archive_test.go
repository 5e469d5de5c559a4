//go:build unix

package binary_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

func TestATopicRebuiltFromItsArchiveVerifies(t *testing.T) {
	t.Parallel()
	r, dir := newRig(t, "--shards 4"), t.TempDir()
	r.run("archive --drain", dir)
	archivers := fleet.Watch(t, r.rdb, topic, "archive")
	join := func(name string) *fleet.Process {
		p := r.start("archive --flush 20ms --lease 300ms --name "+name, dir)
		archivers.AwaitMember(name)
		archivers.AwaitProgress(2000)
		return p
	}
	load := r.start("generate --rate 20000")
	killed, frozen := join("a"), join("b")
	frozen.Signal(syscall.SIGSTOP)
	archivers.AwaitOusted("b")
	archivers.AwaitProgress(2000)
	frozen.Signal(syscall.SIGCONT)
	r.run("reshard --shards 7")
	killed.Kill()
	last := join("c")
	ticks := r.published(load)
	frozen.Kill()
	last.Kill()
	r.run("archive --drain", dir)

	rebuilt := newRig(t, "--shards 3")
	rebuilt.run("replay", dir)
	rebuilt.wantText(rebuilt.run("replay", dir), "Nothing to publish")
	rebuilt.run("evaluate --drain")
	rebuilt.run("verify", dir)
	rebuilt.run("verify", r.tickFile(ticks, ""))
}

func TestAnArchiveThatCannotBeWrittenLosesNothing(t *testing.T) {
	t.Parallel()
	r, dir := newRig(t, "--shards 2"), t.TempDir()
	r.run("archive --drain", dir)
	pending := filepath.Join(dir, ".pending")
	r.must(os.Remove(pending))
	r.must(os.WriteFile(pending, nil, 0o666))
	r.run("generate --ticks 3000")
	member := r.start("archive --drain", dir)
	fleet.Watch(t, r.rdb, topic, "archive").Await("status names the error", func(s admin.Status) bool {
		return strings.Contains(fmt.Sprintf("%+v", s), "write to the archive")
	})
	// Records that were parked then cross a reshard with their old IDs.
	r.run("reshard --shards 3")
	r.must(os.Remove(pending))
	member.Wait(0)
	r.wantText(member.Stderr(), "cannot write to the archive", "not a directory")

	r.run("evaluate --drain")
	r.wantText(r.run("verify", dir), "3,000 ticks")
}

func TestTheArchiveTakesPlainEntriesAndOnlyTicks(t *testing.T) {
	t.Parallel()
	r, dir := newRig(t, "--shards 1 --fields symbol=code,price=last"), t.TempDir()
	opened, err := shard.Open(t.Context(), r.rdb, topic)
	r.must(err)
	for _, opts := range [][]shard.PublisherOption{nil, {shard.ToGroup("archive")}} {
		pub := opened.NewPublisher(opts...)
		r.must(pub.Publish(t.Context(), "A", []byte("\xff is no tick")))
		r.must(pub.Close(t.Context()))
	}
	r.run("generate --ticks 1 --symbols 1")
	// This entry's time of storing is in 1970, and yet it follows its symbol's tick of today.
	for _, values := range [][]string{{"code", "BBCA", "last", "1.5", "event_id", "=e1"}, {"code", "A", "last", "2"}} {
		r.must(r.rdb.XAdd(t.Context(), &redis.XAddArgs{Stream: topic, ID: "1000-*", Values: values}).Err())
	}
	r.run("archive --drain", dir)
	said := r.run("replay --dry-run", dir)
	r.wantText(said, "Read 3 ticks", "1970-01-01T00:00:01Z")
	if strings.Index(said, "1.5") < strings.Index(said, "2025-") {
		t.Errorf("BBCA's ticks have changed places:\n%s", said)
	}
	if dead := r.run("dead list --group archive --format json"); strings.Count(dead, "\n") != 1 {
		t.Errorf("want one dead letter, got:\n%s", dead)
	}

	for line, want := range map[string]string{"archive --drain": "another archive", "archive --drain --group " + group: "of its own"} {
		refused := r.start(line, t.TempDir())
		refused.Wait(1)
		r.wantText(refused.Stderr(), want)
	}
}

func TestTheArchiveHasReplayedTicksOnceAfterARollback(t *testing.T) {
	t.Parallel()
	r, dir := newRig(t, "--shards 4"), filepath.Join(t.TempDir(), "archive")
	file := r.tickFile(2000, "")
	r.run("archive --drain", dir)
	rollBack := redistest.Snapshot(t, r.rdb, "*")
	for range 2 {
		rollBack()
		r.wantText(r.run("replay", file), "Published 2,000 ticks")
		r.run("archive --drain", dir)
	}
	r.wantText(r.run("replay --topic again", dir), "Published 2,000 ticks")
}

func TestAnArchiveKeepsTwoTradesWithOneEventID(t *testing.T) {
	t.Parallel()
	r, dir := newRig(t, "--shards 1"), filepath.Join(t.TempDir(), "archive")
	for _, ago := range []time.Duration{3 * time.Hour, 0} {
		r.must(r.rdb.Do(t.Context(), "XADD", topic, time.Now().Add(-ago).UnixMilli(), "symbol", "X", "price", 1, "event_id", 1).Err())
	}
	r.run("archive --drain", dir)
	r.run("replay --topic again", dir)
	r.run("evaluate --topic again --drain")
	r.wantText(r.run("quotes --topic again --format json"), `"ticks":2`)
}
