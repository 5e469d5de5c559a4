package task

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Addressed records go to the shards, in order with their keys' others. Until their group exists, no checkpoint
// keeps them there, so the append keeps their frames for it as well. These are its early frames.

var earlyScript = script.New(scripts, "early")

// An EarlyFrame is one of those, with the name of the stream that it went to.
type EarlyFrame struct {
	log.Entry
	stream string
}

// Early yields a task's early frames, in order.
func (k Task) Early(ctx context.Context) iter.Seq2[EarlyFrame, error] {
	return func(yield func(EarlyFrame, error) bool) {
		for it, err := range log.Items(ctx, k.Topic.Client, k.Key(topology.Early), "-", "+", messagePage) {
			f := EarlyFrame{log.Entry{First: it.ID, Appended: time.UnixMicro(int64(it.ID.Major))}, it.Fields.Field("stream").Text()}
			frame := wire.Frame(it.Fields.Field("f").Text())
			if damage := frame.Verify(); err == nil && damage != nil {
				err = fault.CorruptError{Err: fmt.Errorf("entry %v of %s: %w", it.ID, k.Key(topology.Early), damage)}
			} else if err == nil {
				f.Records, f.Numbers, f.Count = frame.Records(), frame.Numbers(), frame.Count()
			}
			if !yield(f, err) {
				return
			}
		}
	}
}

// DropEarly deletes an early frame.
func (k Task) DropEarly(ctx context.Context, f EarlyFrame) error { return k.takeFrame(ctx, f, nil) }

// takeEarly parks, for a new ordered group, the records that it will not find in the shards.
func (k Task) takeEarly(ctx context.Context) error {
	for f, err := range k.Early(ctx) {
		var members resp.Args
		for rest, r := f.Entry, (wire.Record{}); rest.Count > 0; {
			id, serial, _ := rest.Next(&r)
			m := wire.Message{ID: id, Created: f.Appended, Key: r.Key, Value: r.Value, Ext: r.Ext.Detached(id, serial)}
			members.Add(parkedMember(&m))
		}
		if err == nil {
			err = k.takeFrame(ctx, f, members)
		}
		if err != nil {
			return err
		}
	}
	return k.takeFrame(ctx, EarlyFrame{}, nil) // in case the stream was left empty
}

func (k Task) takeFrame(ctx context.Context, f EarlyFrame, members resp.Args) error {
	keys := append(k.Keys(topology.Early, topology.Parked), log.HeadKey(k.Slot))
	return k.Topic.Run(ctx, earlyScript.Call(keys, append(resp.Args{f.First.String(), f.stream, int64(k.Group.Start)}, members...)...))
}
