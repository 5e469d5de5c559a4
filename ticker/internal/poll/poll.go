// Package poll does something again and again.
package poll

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"
)

// SettingsEvery is how often a member looks at the settings that it follows.
const SettingsEvery = 250 * time.Millisecond

// settingsTimeout bounds one look, which cancelling alone would not end.
const settingsTimeout = time.Second

// Sleep waits for d, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Start calls do at an interval until stop is called. The next call makes up
// for one that fails, so only the first failure in a row is logged, with a warning.
func Start(ctx context.Context, every time.Duration, log *zap.Logger, warning string, do func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		var last error
		for Sleep(ctx, every) == nil {
			err := do(ctx)
			if err != nil && last == nil && ctx.Err() == nil {
				log.Warn(warning, zap.Error(err))
			}
			last = err
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// Settings is Start for a member's look at its settings.
func Settings(ctx context.Context, log *zap.Logger, warning string, look func(context.Context) error) (stop func()) {
	return Start(ctx, SettingsEvery, log, warning, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, settingsTimeout)
		defer cancel()
		return look(ctx)
	})
}
