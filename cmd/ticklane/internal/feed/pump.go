package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed/pace"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed/progress"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// publishFlags are those that generate and replay share.
type publishFlags struct {
	cli.TopicFlags
	rate  float64
	plain bool
}

func (f *publishFlags) add(fs *pflag.FlagSet) {
	f.Add(fs)
	fs.Var(flags.Parsed(&f.rate, "", flags.Amount), "rate", "`R` ticks a second, made up for after a stall (default as fast as possible)")
	fs.BoolVar(&f.plain, "plain", false, "write one ordinary stream entry a tick, which competing groups and other clients can read")
}

func (f *publishFlags) pacer() *pace.Pacer {
	if f.rate == 0 {
		return nil
	}
	return pace.New(pace.Rate(f.rate))
}

func (f *publishFlags) publisher(topic *shard.Topic, opts ...shard.PublisherOption) *live.Publisher {
	if f.plain {
		opts = append(opts, live.Plain())
	}
	return live.NewPublisher(topic, opts...)
}

// A Source is a source of ticks with its pace.
type Source struct {
	// Next returns io.EOF after the last.
	Next  func(*ticker.Tick) error
	pacer *pace.Pacer
	// extent says how far the source has been read, after so many ticks.
	extent func(ticks int64) (done, total int64)
}

// A sink takes a tick, and does not keep it.
type sink func(context.Context, *ticker.Tick) error

// Pump hands each tick to put when it is due, and shows the progress on a terminal.
func Pump(ctx context.Context, a *cli.App, f Source, put sink) (ticks int64, err error) {
	var sent atomic.Int64
	if cli.IsTerminal(a.Stderr) {
		defer progress.Show(a.Stderr, func() progress.State {
			s := progress.State{Ticks: sent.Load()}
			s.Done, s.Total = f.extent(s.Ticks)
			return s
		})()
	}
	for t := new(ticker.Tick); ctx.Err() == nil; sent.Add(1) {
		if err := f.Next(t); errors.Is(err, io.EOF) {
			return sent.Load(), nil
		} else if err != nil {
			return sent.Load(), err
		}
		if err := f.pacer.Wait(ctx, t); err != nil {
			return sent.Load(), err
		}
		if err := put(ctx, t); err != nil {
			return sent.Load(), err
		}
	}
	return sent.Load(), ctx.Err()
}

// publish pumps f into pub and closes it. What was taken before a bad row or
// a signal is stored all the same.
func publish(ctx context.Context, a *cli.App, f Source, pub *live.Publisher) error {
	closing, cancel := cli.Outlast(ctx, a.FinishTime())
	defer cancel()
	pub.Tracer = a.Tracer
	put := pub.EnqueueTick
	if f.pacer != nil {
		put = unpacedWhileSkipping(pub, f.pacer)
	}
	_, stopped := Pump(ctx, a, f, put)
	switch err := pub.Close(closing); {
	case err == nil, stopped != nil && errors.Is(err, shard.ErrSourceChanged):
		return stopped // a source that stopped early only looks shorter
	case closing.Err() != nil:
		return fmt.Errorf("the last ticks were not stored within --grace (%v): %s", a.Grace, err.Error())
	default:
		return err
	}
}

// unpacedWhileSkipping makes a resumed replay hurry through what is stored already.
func unpacedWhileSkipping(pub *live.Publisher, pacer *pace.Pacer) sink {
	var skipped int64
	return func(ctx context.Context, t *ticker.Tick) error {
		err := pub.EnqueueTick(ctx, t)
		if n := pub.Counts().Skipped; n > skipped {
			skipped = n
			pacer.Restart()
		}
		return err
	}
}
