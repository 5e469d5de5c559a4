// Package demo tells ticklane's story with real processes: a fleet that loses
// a member and stays right, then the same ticks in both modes.
//
// Nothing is staged. Every figure is read back from Redis, and the disorder is
// whatever two competing processes produce.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed/pace"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/verify"
)

const (
	shards    = 8
	pollEvery = 50 * time.Millisecond
	// patience is how long the demo waits for any one thing.
	patience = 90 * time.Second
)

// A Demo is one run. Call Clean after Run, however that ended.
type Demo struct {
	Redis redis.UniversalClient
	// Program is the ticklane binary, and Env its environment, which must lead it to Redis.
	Program string
	Env     []string
	Ticks   []ticker.Tick
	// Delay is the handler's, in the comparison of the modes.
	Delay time.Duration
	Out   io.Writer

	fail   context.CancelCauseFunc
	topics []*control.Admin
	pods   []*pod
}

// Run tells the story. It fails if an ordered group gets a quote wrong.
func (d *Demo) Run(ctx context.Context) error {
	ctx, d.fail = context.WithCancelCause(ctx)
	defer d.fail(nil)
	err := d.failover(ctx)
	if err == nil {
		err = d.contrast(ctx)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Clean ends the processes and deletes the topics.
func (d *Demo) Clean(ctx context.Context) (err error) {
	d.killPods()
	for _, topic := range d.topics {
		err = errors.Join(err, topic.DeleteTopic(ctx, true))
	}
	return err
}

func (d *Demo) killPods() {
	for _, p := range d.pods {
		p.kill()
	}
}

func (d *Demo) say(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		fmt.Fprintln(d.Out, report.Text(line))
	}
}

// A group is a group of pods on a topic.
type group struct {
	topic *shard.Topic
	admin *control.Admin
	name  string
}

// newGroup creates a topic under a name that nobody else has.
func (d *Demo) newGroup(ctx context.Context, name string) (g group, err error) {
	// A signal must not come between creating the topic and noting it for Clean.
	ctx = context.WithoutCancel(ctx)
	g.name = name
	if g.topic, err = shard.Open(ctx, d.Redis, "ticklane-demo-"+rand.Text()[:12], shard.WithShards(shards)); err != nil {
		return g, err
	}
	if g.admin, err = control.Open(ctx, d.Redis, g.topic.Name()); err == nil {
		d.topics = append(d.topics, g.admin)
	}
	return g, err
}

// await returns the first status of which holds is true.
func (g group) await(ctx context.Context, what string, holds func(admin.Status) bool) (admin.Status, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("gave up waiting %v until %s", patience, what))
	defer cancel()
	for poll := time.Tick(pollEvery); ; {
		status, err := g.admin.Status(ctx, g.name)
		switch {
		case ctx.Err() != nil:
			return status, context.Cause(ctx)
		case errors.Is(err, shard.ErrNotFound): // no pod has joined yet
		case err != nil || holds(status):
			return status, err
		}
		<-poll
	}
}

// settle waits until the group has handled everything, and returns its quotes.
func (g group) settle(ctx context.Context) (admin.Status, []ticker.Quote, error) {
	status, err := g.await(ctx, "group "+g.name+" has caught up", func(s admin.Status) bool { return s.Lag == 0 })
	if err != nil {
		return status, nil, err
	}
	quotes, err := live.Quotes(ctx, g.topic, g.name)
	return status, quotes, err
}

// publish sends ticks at the pacer's pace, and waits until they are stored.
func publish(ctx context.Context, topic *shard.Topic, ticks iter.Seq[ticker.Tick], pacer *pace.Pacer, opts ...shard.PublisherOption) (err error) {
	pub := live.NewPublisher(topic, opts...)
	for t := range ticks {
		if err = cmp.Or(pacer.Wait(ctx, &t), ctx.Err()); err == nil {
			err = pub.EnqueueTick(ctx, &t)
		}
		if err != nil {
			break
		}
	}
	return errors.Join(err, pub.Close(ctx))
}

func passOver(ticks []ticker.Tick, rules ...ticker.Rule) (*verify.Pass, error) {
	pass := verify.NewPass(time.UTC)
	for _, rule := range rules {
		if err := pass.AddRule(rule); err != nil {
			return nil, err
		}
	}
	for _, t := range ticks {
		pass.Add(t)
	}
	return pass, nil
}
