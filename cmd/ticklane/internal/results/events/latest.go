package events

import (
	"slices"
	"sync"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
)

// latestKept is a usual page of alerts, and one to show that there are more.
const latestKept = 101

// LatestAlerts keeps those that fired last.
type LatestAlerts struct {
	mu     sync.Mutex
	alerts []ticker.Alert
}

func (l *LatestAlerts) add(a ticker.Alert) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if at, found := slices.BinarySearchFunc(l.alerts, a, committed.LatestFirst); !found {
		l.alerts = slices.Insert(l.alerts, at, a)
		l.alerts = l.alerts[:min(latestKept, len(l.alerts))]
	}
}

// List returns them, the latest first.
func (l *LatestAlerts) List() []ticker.Alert {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.alerts)
}
