package live

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

const (
	// AlertsOutput is the group's output for fired alerts. A record's key is the
	// symbol, and [ticker.Alert.DecodeValue] reads its value.
	AlertsOutput = "alerts"
	// OwnersOutput has the alerts with an owner once more, under the owner as their key: see [ViewAlert].
	OwnersOutput = "owners"

	maxTickEventID = 128
)

// Stamp derives the event ID from the tick, so that it is the same should
// a failover of Redis have the tick handled again. The tick's time of arrival
// keeps apart those of topics that were deleted and made anew.
func (e *effects) Stamp(a *ticker.Alert) {
	id := e.IdempotencyKey()
	a.EventID, a.FiredAt, a.TickEventID = e.eventID(a.ID), time.Now().UTC().Truncate(time.Microsecond), id[:min(len(id), maxTickEventID)]
}

func (e *effects) eventID(rule string) string { return digestOf(e.group, e.Record, rule) }

// digestOf names one of the things that a group makes of a record.
func digestOf(group string, r *shard.Record, thing string) string {
	digest := sha256.Sum256(fmt.Appendf(make([]byte, 0, 128), "%q %q %v %d %s", group, r.Key(), r.ID(), r.Time().UnixNano(), thing))
	return hex.EncodeToString(digest[:16])
}

func (e *effects) emitAlerts(alerts []ticker.Alert, opts []shard.RecordOption) {
	var value []byte
	for i := range alerts {
		a := &alerts[i]
		if a.EventID == "" { // in format 1
			a.EventID = e.eventID(a.ID)
		}
		value = a.AppendValue(value[:0])
		e.Emit(AlertsOutput, value, opts...)
		if a.Owner != "" {
			e.EmitAs(OwnersOutput, a.Owner, value, opts...)
		}
	}
}

// ViewAlert reads a record of [AlertsOutput] or [OwnersOutput]. One of format 1 has fired when it was stored.
func ViewAlert(r *shard.Record) (ticker.Alert, error) {
	a := ticker.Alert{Symbol: r.Key()}
	if from, ok := r.Emitter(); ok {
		a.Symbol = from.Key
	}
	err := a.DecodeValue(r.Value())
	if a.FiredAt.IsZero() {
		a.FiredAt = r.Time().UTC()
	}
	return a, err
}

// Fired calls visit with each alert that a group has fired since a time and
// that the topic still retains, one call at a time and in order for each symbol.
// With follow it waits for more, and for the group, until ctx ends.
func Fired(ctx context.Context, topic *shard.Topic, group string, since time.Time, follow bool, visit func(ticker.Alert) error) error {
	if err := findGroup(ctx, topic, group, follow); err != nil {
		return err
	}
	output, err := topic.Output(ctx, group, AlertsOutput)
	if err != nil {
		return err
	}
	return shard.Scan(ctx, output, since, follow, func(r *shard.Record) error {
		alert, err := ViewAlert(r)
		if err != nil {
			return err
		}
		return visit(alert)
	})
}

// findGroup comes before a group's output is opened, since the group's mode decides where that lies.
func findGroup(ctx context.Context, topic *shard.Topic, group string, wait bool) error {
	for {
		_, err := committed{topic, group, ""}.state(ctx)
		if !wait || !errors.Is(err, shard.ErrNotFound) {
			return err
		}
		if err := sleep(ctx, followEvery); err != nil {
			return err
		}
	}
}
