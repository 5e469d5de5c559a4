package committed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/rule"
	"github.com/ticklane/ticklane/ticker/records"
)

const (
	// A page is looked for in the firstWindow before its cursor, and then in windows that grow up to lastWindow.
	firstWindow, lastWindow = 10 * time.Second, 24 * time.Hour
	// clockSlack is how far a member's clock may be ahead of Redis's.
	clockSlack = 5 * time.Second
)

// Fired calls visit with each alert that a group has fired since a time and
// that the topic still retains, one call at a time and in order for each symbol.
// With follow it waits for more, and for the group, until ctx ends.
func Fired(ctx context.Context, topic *shard.Topic, group string, since time.Time, follow bool, visit func(ticker.Alert) error) error {
	if err := AwaitGroup(ctx, topic, group, follow); err != nil {
		return err
	}
	output, err := topic.Output(ctx, group, records.Alerts)
	if err != nil {
		return err
	}
	return shard.Scan(ctx, output, since, follow, func(r *shard.Record) error {
		alert, err := records.Alert(r)
		if err != nil {
			return err
		}
		return visit(alert)
	})
}

// A FiredCursor is a place among fired alerts. The zero value is after the latest.
type FiredCursor struct {
	micros  int64
	eventID string
}

// FiredBefore returns the cursor of the alerts that fired before a.
func FiredBefore(a ticker.Alert) FiredCursor { return FiredCursor{a.FiredAt.UnixMicro(), a.EventID} }

// ParseFiredCursor reads what [FiredCursor.String] returns.
func ParseFiredCursor(text string) (FiredCursor, error) {
	digits, eventID, ok := strings.Cut(text, "-")
	micros, err := strconv.ParseInt(digits, 10, 64)
	if !ok || err != nil || micros <= 0 {
		return FiredCursor{}, errors.New("it is not a cursor that an earlier page gave")
	}
	return FiredCursor{micros, eventID}, nil
}

func (c FiredCursor) String() string { return fmt.Sprintf("%d-%s", c.micros, c.eventID) }

// LatestFirst orders alerts by their time of firing.
func LatestFirst(a, b ticker.Alert) int {
	return cmp.Or(cmp.Compare(b.FiredAt.UnixMicro(), a.FiredAt.UnixMicro()), strings.Compare(b.EventID, a.EventID))
}

// A FiredQuery asks for a page of fired alerts.
type FiredQuery struct {
	// With an Owner they come from that owner's last week, which has at least
	// the latest 100 of each rule. Else they are those that the topic retains.
	Owner  string
	Since  time.Time
	Before FiredCursor
	Limit  int
}

func (q FiredQuery) matches(a ticker.Alert) bool {
	before := ticker.Alert{FiredAt: time.UnixMicro(q.Before.micros), EventID: q.Before.eventID}
	return !a.FiredAt.Before(q.Since) && (q.Before == FiredCursor{} || LatestFirst(before, a) < 0)
}

// FiredPage returns the latest alerts that match, the latest first. The next page's cursor is zero if there is none.
func FiredPage(ctx context.Context, topic *shard.Topic, group string, q FiredQuery) (page []ticker.Alert, next FiredCursor, err error) {
	if q.Limit < 1 {
		return nil, next, fmt.Errorf("a page needs room for an alert, but its limit is %d", q.Limit)
	}
	find := q.retained
	if q.Owner != "" {
		find = q.owned
	}
	if page, err = find(ctx, topic, group); err != nil {
		return nil, next, err
	}
	page = q.latest(page)
	if len(page) > q.Limit {
		return page[:q.Limit], FiredBefore(page[q.Limit-1]), nil
	}
	return page, next, nil
}

// latest returns a page and one more.
func (q FiredQuery) latest(alerts []ticker.Alert) []ticker.Alert {
	slices.SortFunc(alerts, LatestFirst)
	alerts = slices.CompactFunc(alerts, func(a, b ticker.Alert) bool { return LatestFirst(a, b) == 0 })
	return alerts[:min(len(alerts), q.Limit+1)]
}

func (q FiredQuery) owned(ctx context.Context, topic *shard.Topic, group string) (found []ticker.Alert, err error) {
	err = shard.Index(ctx, topic, group, rule.FiredTerm(q.Owner), func(symbol, _ string, value []byte) error {
		a, err := rule.DecodeAlert(symbol, value)
		if q.matches(a) && time.Since(a.FiredAt) <= rule.KeptFired {
			found = append(found, a)
		}
		return err
	})
	return found, err
}

func (q FiredQuery) retained(ctx context.Context, topic *shard.Topic, group string) (found []ticker.Alert, err error) {
	end := time.Now()
	if q.Before != (FiredCursor{}) {
		end = time.UnixMicro(q.Before.micros)
	}
	for window := firstWindow; ; window *= 30 {
		near := q
		if start := end.Add(-window); window < lastWindow && start.After(q.Since) {
			near.Since = start
		}
		found = found[:0]
		err = Fired(ctx, topic, group, near.Since.Add(-clockSlack), false, func(a ticker.Alert) error {
			if near.matches(a) {
				found = append(found, a)
				if len(found) > 2*q.Limit+1000 {
					found = q.latest(found)
				}
			}
			return nil
		})
		if err != nil || len(found) > q.Limit || near.Since.Equal(q.Since) {
			return found, err
		}
	}
}
