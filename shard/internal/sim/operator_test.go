package sim

import (
	"fmt"
	"time"

	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/produce"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// operate runs a command once, in a process of its own. Nothing depends on its success.
func (w *world) operate(command func(*process, *topology.Topic)) {
	w.supervise(func(p *process) bool {
		if topic, err := w.open(p, topicName); err == nil {
			command(p, topic)
		}
		return true
	})
}

// addressRecord sends a record that is to follow its key's plain entries.
func (w *world) addressRecord(p *process, topic *topology.Topic) {
	n := w.added(plainKeys[0])
	if after, err := plain.LastEntry(p.ctx, topic); err == nil && n > 0 {
		pub := w.newPublisher(p, topic, produce.Config{Producer: fmt.Sprint("editor", len(w.processes)), Frames: log.Frames{Addressee: groupName}})
		_ = pub.Publish(p.ctx, plainKeys[0], fmt.Append(nil, n), wire.Ext{}.WithAfter(after), true)
		_ = pub.Close(p.ctx)
	}
}

// maxReshards lets a group cross them all in time, though a call that hangs holds up each.
const maxReshards = 10

func (w *world) reshard(p *process, topic *topology.Topic) {
	w.reshards++
	if w.reshards > maxReshards {
		return
	}
	if other, err := w.open(p, otherName); err == nil && w.s.random.IntN(3) == 0 {
		topic = other
	}
	_ = topic.Reshard(p.ctx, 1+w.s.random.IntN(8))
}

func (w *world) retain(p *process, topic *topology.Topic) {
	_ = topic.Retain(p.ctx, topology.Retention{Age: w.s.upTo(2 * time.Second), Bytes: w.someSize()})
}

// retryDead has every held record tried again, but one that is still bad.
func (w *world) retryDead(p *process, topic *topology.Topic) {
	g, err := topic.Group(p.ctx, groupName)
	if err != nil {
		return
	}
	for _, k := range task.All(g) {
		for letter, err := range k.Dead(p.ctx) {
			if err == nil && (string(letter.Key) != badKey || w.misbehave == nil) {
				_ = letter.Retry(p.ctx)
			}
		}
	}
}
