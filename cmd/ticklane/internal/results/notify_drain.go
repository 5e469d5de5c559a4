package results

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

// deliveries is how a webhook has answered this process.
type deliveries struct {
	accepted    atomic.Bool
	lastFailure atomic.Pointer[error]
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
	status, err := c.describe(ctx, topic, c.name())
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
