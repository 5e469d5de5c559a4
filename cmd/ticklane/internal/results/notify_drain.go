package results

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

// deliveries is how a webhook has answered this process.
type deliveries struct {
	accepted    atomic.Bool
	lastFailure atomic.Pointer[error]
	// refusal is why the notifier is held, if it is.
	refusal atomic.Pointer[error]
}

func (d *deliveries) onHold(cause error) {
	if cause == nil {
		d.refusal.Store(nil)
	} else {
		d.refusal.Store(new(fmt.Errorf("the notifier is held: %w", cause)))
	}
}

func (d *deliveries) held() error { return *cmp.Or(d.refusal.Load(), new(error)) }

// drainPatience is for how long a drain lets the notifier be held at least.
const drainPatience = 2 * time.Second

// untilHeld runs a drain, and ends it with an error if the notifier stays held.
func (d *deliveries) untilHeld(ctx context.Context, drain func(context.Context) error) error {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var refusal atomic.Pointer[error]
	go func() {
		for before := (*error)(nil); cli.Sleep(ctx, drainPatience); before = d.refusal.Load() {
			if before != nil && before == d.refusal.Load() {
				refusal.Store(before)
				giveUp()
			}
		}
	}()
	err := drain(ctx)
	if held := refusal.Load(); held != nil {
		return fmt.Errorf("the drain has left records undelivered, since %w", *held)
	}
	return err
}

type poster = func(ctx context.Context, eventID string, object []byte) error

func (d *deliveries) watch(post poster) poster {
	return func(ctx context.Context, eventID string, object []byte) error {
		err := post(ctx, eventID, object)
		if err == nil {
			d.accepted.Store(true)
		} else {
			d.lastFailure.Store(&err)
		}
		return err
	}
}

// judgeDrain tells of the alerts that a drain has left undelivered. If the
// webhook was tried and accepted none, the drain has failed.
func (c *notifyCommand) judgeDrain(ctx context.Context, topic cli.Existing) error {
	status, err := c.describe(ctx, topic, c.of, c.name())
	if err != nil || status.Dead == 0 {
		return err
	}
	left := fmt.Sprintf("notifier %q has %s: see ticklane notify dead list", c.name(), report.Of(status.Dead, "dead letter"))
	if failure := c.deliveries.lastFailure.Load(); failure != nil && !c.deliveries.accepted.Load() {
		return fmt.Errorf("the webhook accepted no alert (%w), and %s", *failure, left)
	}
	c.Note("Warning: %s.", left)
	return nil
}
