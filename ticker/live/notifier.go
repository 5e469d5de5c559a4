package live

import "github.com/ticklane/ticklane/ticker/notify"

// A Notifier delivers a group's alerts, closed candles or quotes at least once, and in order for each owner or symbol.
// Notifiers of one Name share the work. Run gives each result to Post as a JSON object, and RunToStream copies
// them to a plain stream exactly once.
//
//	n := live.Notifier{Name: "mail", Post: func(ctx context.Context, eventID string, object []byte) error {
//		var alert ticker.Alert
//		if err := json.Unmarshal(object, &alert); err != nil {
//			return shard.Permanent(err)
//		}
//		return mail(ctx, alert)
//	}}
//	err := n.Run(ctx, topic, "evaluators")
type Notifier = notify.Notifier
