// Package keyed lets a Go handler read a stream whose entries have their key in any field.
package keyed

import (
	"strings"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/entries"
)

// By is the option that --fields and --where are for ticklane run. Fields has key= and perhaps event_id=, each
// with a field's name or a dotted path into its JSON. Only the entries for which all conditions hold count.
//
//	keyed.By("key=data.order.id,event_id=uuid", "type=order")
//
// A handler finds the entry in [shard.Record.Fields]. The first member stores this mapping with
// the topic, and one that asks for another is refused. With "", a member takes the topic's.
func By(fields string, conditions ...string) shard.Option {
	var m entries.Mapping
	if fields != "" {
		m.Fields = &fields
	}
	if len(conditions) > 0 {
		m.Where = new(strings.Join(conditions, ","))
	}
	return entries.Option(entries.Keyed, m, nil)
}
