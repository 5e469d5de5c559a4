package live

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/shard"
)

// restFor is how long an Editor goes at its own pace after its group has stood still.
const restFor = 10 * time.Second

// A pace keeps an Editor from getting far ahead of a running group.
type pace struct {
	changes int
	// caughtUp tells whether the group has read the part before the last.
	caughtUp chan bool
	cancel   context.CancelFunc
	resume   time.Time
}

// sent counts changes that are stored, and after each part waits for the group to have read the one before.
func (p *pace) sent(ctx context.Context, topic *shard.Topic, group string, changes int) {
	p.changes += changes
	if p.changes < partSize || time.Now().Before(p.resume) {
		return
	}
	if p.caughtUp != nil {
		select {
		case ok := <-p.caughtUp:
			p.caughtUp = nil
			if !ok {
				p.resume = time.Now().Add(restFor)
			}
		case <-time.After(2 * patience): // it is busy with a backlog of ticks
		}
	}
	p.stop()
	caughtUp := make(chan bool, 1)
	ctx, p.cancel = context.WithCancel(ctx)
	p.changes, p.caughtUp = 0, caughtUp
	go func() {
		done, _ := topic.Await(ctx, group, patience) // what is wrong with Redis shows in the next part
		caughtUp <- done
	}()
}

func (p *pace) stop() {
	if p.cancel != nil {
		p.cancel()
	}
	if p.caughtUp != nil {
		<-p.caughtUp
		p.caughtUp = nil
	}
}
