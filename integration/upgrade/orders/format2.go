package main

import (
	"context"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard"
)

func init() {
	extend = useTimersAndOutboxes
	commands["receive"] = consumeParcels
	commands["parcels"] = printParcels
	commands["index"] = printIndex
}

func useTimersAndOutboxes(r *shard.Record, item string) string {
	if timer, fired := r.Timer(); fired {
		return timer + " with " + item
	}
	verb, object, _ := strings.Cut(item, " ")
	switch verb {
	case "remind":
		r.SetTimer("reminder", r.Time().Add(time.Second), []byte(object))
	case "insure":
		r.SetTimer("expiry", time.Date(2199, 1, 1, 0, 0, 0, 0, time.UTC), nil)
	case "ask":
		at, _ := r.TimerAt("expiry")
		return "insured until " + at.UTC().Format(time.DateOnly)
	case "ship":
		r.EmitTo("parcels", "depot", []byte(object))
		r.AddIndex("shipped", object, nil)
	}
	return item
}

func consumeParcels(ctx context.Context, topic *shard.Topic) error {
	return shard.Consume(ctx, topic, "receiving", note, options()...)
}

func printParcels(ctx context.Context, topic *shard.Topic) error {
	return shard.States(ctx, topic, "receiving", func(key string, l *ledger) error {
		return printLine(map[string]any{"key": key, "received": l.Items})
	})
}

func printIndex(ctx context.Context, topic *shard.Topic) error {
	return shard.Index(ctx, topic, "billing", "shipped", func(key, name string, _ []byte) error {
		return printLine(map[string]any{"key": key, "name": name})
	})
}
