package shard_test

import (
	"context"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

func TestPausedGroupKeepsItsMembersAndHandlesNothing(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 2)
		f.start(count, mode)
		f.addEntries(5, 1, 2)
		f.awaitHandled(10)
		f.must(f.admin().PauseGroup(t.Context(), groupName, true))
		redistest.Eventually(t, "the member has noticed", func() bool { return f.logged("is paused") })

		f.addEntries(5, 3, 4)
		f.await("the records wait", func(s admin.Status) bool {
			return s.Paused && s.Lag == 10 && s.Router.Lag == 0 && len(s.Members) == 1 && s.Members[0].Live
		})
		f.wantClean(5, 2)
		f.must(f.admin().PauseGroup(t.Context(), groupName, false))
		f.awaitHandled(20)
		f.wantClean(5, 4)
	})
}

func TestPausedPublishersWaitAndTheRouterGoesOn(t *testing.T) {
	bothForms(t, func(t *testing.T, form ...shard.PublisherOption) {
		f := newFixture(t, 2)
		f.must(f.admin().PausePublishers(t.Context(), true))
		f.reshard(3) // which keeps the pause
		pub := f.topic.NewPublisher(append(form, shard.GiveUpAfter(0))...)
		f.must(pub.Enqueue(t.Context(), "k", []byte("2")))
		redistest.Eventually(t, "the publisher waits", func() bool { return f.logged("has to wait") })
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		f.wantRefusal(pub.Flush(ended), "paused")

		f.xadd("key", "k", "value", "1")
		f.drain(count)
		if s := f.status(); !s.PublishersPaused || s.Handled != 1 {
			t.Errorf("the status is %+v", s)
		}
		f.must(f.admin().PausePublishers(t.Context(), false))
		f.must(pub.Close(t.Context()))
		f.drain(count)
		f.wantClean(1, 2)
	})
}
