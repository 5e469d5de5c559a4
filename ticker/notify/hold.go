package notify

import (
	"context"
	"sync"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
)

// heldSetting is a notifier's, and says why it is held, if it is.
const heldSetting = "ticker.held"

// A hold tells the log, the user and Redis when the endpoint begins to refuse all records, and when that ends.
type hold struct {
	log      *zap.Logger
	onHold   func(error)
	settings shard.Settings

	mu   sync.Mutex
	held bool
}

func (h *hold) set(ctx context.Context, cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held == (cause != nil) {
		return
	}
	reason := ""
	if h.held = cause != nil; h.held {
		reason = cause.Error()
		h.log.Error("the notifier is held: its records wait, and go on once the endpoint accepts one", zap.Error(cause))
	} else {
		h.log.Info("the notifier is no longer held")
	}
	if h.onHold != nil {
		h.onHold(cause)
	}
	_ = h.settings.Set(ctx, heldSetting, reason) // it is only for the list
}

// forget clears what an earlier member has left. If the cause remains, it is soon found again.
func (h *hold) forget(ctx context.Context) error {
	reason, _, err := h.settings.Get(ctx, heldSetting)
	if reason == "" {
		return err
	}
	return h.settings.Set(ctx, heldSetting, "")
}

// Held returns why a notifier of one of a group's outputs was last held, or "" if that has ended.
func Held(ctx context.Context, topic *shard.Topic, group, output, notifier string) (reason string, err error) {
	if topic, err = topic.Output(ctx, group, output); err == nil {
		reason, _, err = topic.Settings(notifier).Get(ctx, heldSetting)
	}
	return reason, err
}
