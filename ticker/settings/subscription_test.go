package settings

import (
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

func newSubscriber(t *testing.T, server *miniredis.Miniredis) *Subscriber {
	topic, err := shard.Open(t.Context(), redistest.Client(t, server.Addr()), "ticks", shard.WithShards(1))
	if err != nil {
		t.Fatal(err)
	}
	return &Subscriber{Topic: topic, Group: "evaluators"}
}

func TestASubscriptionGoesByRedissClockAlone(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		server, now := miniredis.RunT(t), time.Now().Add(skew)
		s := newSubscriber(t, server)
		for i, step := range []struct {
			after   time.Duration
			running bool
		}{{0, false}, {RenewEvery, true}, {subscriptionLasts - time.Second, true}, {subscriptionLasts, false}} {
			now = now.Add(step.after)
			server.SetTime(now)
			seen, err := Subscribed(t.Context(), s.Topic, s.Group)
			if _, running := seen.Since[time.Second]; err != nil || running != step.running {
				t.Fatalf("skew %v, step %d: a member sees %v, %v", skew, i, seen, err)
			}
			gap, wait, err := s.Renew(t.Context(), time.Second)
			if err != nil || gap == step.running || gap != (wait > 0) {
				t.Fatalf("skew %v, step %d: gap %t, wait %v, %v", skew, i, gap, wait, err)
			}
		}
	}
}

func TestIntervalsPastTheLimitAreRefused(t *testing.T) {
	s := newSubscriber(t, miniredis.RunT(t))
	for i := range time.Duration(maxSubscriptions) {
		if _, _, err := s.Renew(t.Context(), (i+1)*time.Second); err != nil {
			t.Fatal(err)
		}
	}
	if _, _, err := s.Renew(t.Context(), time.Hour); err == nil || !strings.Contains(err.Error(), "choose one of [1s 2s") {
		t.Errorf("a new interval gives %v", err)
	}
	if _, _, err := s.Renew(t.Context(), time.Second); err != nil {
		t.Errorf("one that runs gives %v", err)
	}
}
