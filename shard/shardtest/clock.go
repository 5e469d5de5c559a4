package shardtest

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/ticklane/ticklane/shard/internal/sched"
)

// A clock is the Go runtime, but for a time that passes only when it is told to.
type clock struct {
	sched.Real

	mu     sync.Mutex
	now    time.Time
	alarms []*alarm // the earliest first
}

type alarm struct {
	at   time.Time
	ring func()
}

func (c *clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

func (c *clock) AfterFunc(d time.Duration, f func()) (stop func() bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := &alarm{c.now.Add(d), f}
	c.alarms = append(c.alarms, a)
	slices.SortStableFunc(c.alarms, func(a, b *alarm) int { return a.at.Compare(b.at) })
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		i := slices.Index(c.alarms, a)
		if i >= 0 {
			c.alarms = slices.Delete(c.alarms, i, i+1)
		}
		return i >= 0
	}
}

func (c *clock) untilNext() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.alarms) == 0 {
		return math.MaxInt64
	}
	return max(0, c.alarms[0].at.Sub(c.now))
}

// pass moves the time on, and calls the functions that are then due.
func (c *clock) pass(d time.Duration) {
	c.mu.Lock()
	c.now = c.now.Add(d)
	var due []*alarm
	for len(c.alarms) > 0 && !c.alarms[0].at.After(c.now) {
		due, c.alarms = append(due, c.alarms[0]), c.alarms[1:]
	}
	c.mu.Unlock()
	for _, a := range due {
		a.ring()
	}
}
