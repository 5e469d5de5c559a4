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

// AlertsOutput is the group's output for fired alerts. A record's key is the
// symbol, and [ticker.Alert.DecodeValue] reads its value.
const AlertsOutput = "alerts"

// emitAlerts derives each event ID from the tick, so that it is the same should
// a failover of Redis have the tick handled again. The tick's time of arrival
// keeps apart those of topics that were deleted and made anew.
func emitAlerts(r *shard.Record, group string, alerts []ticker.Alert, opts []shard.RecordOption) {
	tick := fmt.Appendf(nil, "%q %q %v %d ", group, r.Key(), r.ID(), r.Time().UnixNano())
	var value []byte
	for i := range alerts {
		a := &alerts[i]
		digest := sha256.Sum256(append(tick, a.ID...))
		a.EventID = hex.EncodeToString(digest[:16])
		value = a.AppendValue(value[:0])
		r.Emit(AlertsOutput, value, opts...)
	}
}

func decodeAlert(r *shard.Record) (ticker.Alert, error) {
	a := ticker.Alert{Symbol: r.Key()}
	err := a.DecodeValue(r.Value())
	return a, err
}

// Fired calls visit with each alert that a group has fired since a time and
// that the topic still retains, one call at a time and in order for each symbol.
// With follow it waits for more, and for the group, until ctx ends.
func Fired(ctx context.Context, topic *shard.Topic, group string, since time.Time, follow bool, visit func(ticker.Alert) error) error {
	output, err := openAlerts(ctx, topic, group, follow)
	if err != nil {
		return err
	}
	return shard.Scan(ctx, output, since, follow, func(r *shard.Record) error {
		alert, err := decodeAlert(r)
		if err != nil {
			return err
		}
		return visit(alert)
	})
}

// openAlerts needs the group to exist, since its mode decides where its output lies.
func openAlerts(ctx context.Context, topic *shard.Topic, group string, wait bool) (*shard.Topic, error) {
	for {
		_, err := committed{topic, group, ""}.state(ctx)
		switch {
		case err == nil:
			return topic.Output(ctx, group, AlertsOutput)
		case !wait || !errors.Is(err, shard.ErrNotFound):
			return nil, err
		}
		if err := sleep(ctx, followEvery); err != nil {
			return nil, err
		}
	}
}
