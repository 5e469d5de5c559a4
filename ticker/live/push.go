package live

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// A QuoteOutput is an output to which a group emits the latest quote of each symbol that has changed,
// but only while someone asks for that. A record's key is the symbol, and [ticker.Quote.DecodeValue]
// reads its value. It needs a topic of format 2.
type QuoteOutput string

const (
	// NotifiedQuotes are for notifiers, at their interval.
	NotifiedQuotes QuoteOutput = "ticklane.quotes"
	// ServedQuotes are for those who show them at once.
	ServedQuotes QuoteOutput = "ticklane.served"

	// AskEvery is how often [QuoteOutput.Ask] has to be repeated.
	AskEvery = 10 * time.Second
	// AskHeard is the time in which the members of a group hear of it.
	AskHeard = 3 * followEvery
	askLasts = time.Minute
)

var quoteOutputs = [...]QuoteOutput{NotifiedQuotes, ServedQuotes}

// An ask is the group's setting of a QuoteOutput's name, in Unix milliseconds.
type ask struct{ every, since, until int64 }

const askFormat = "%d %d %d"

func (o QuoteOutput) setting() string { return "ticker.ask." + string(o) }

// parseAsk returns the zero ask for one that has run out.
func parseAsk(text string) (a ask) {
	if _, err := fmt.Sscanf(text, askFormat, &a.every, &a.since, &a.until); err != nil || a.until < time.Now().UnixMilli() {
		return ask{}
	}
	return a
}

// Ask has a group emit each changed quote once in an interval, for the next minute. Of the intervals for
// [NotifiedQuotes] the shortest counts. It returns since when the output has been asked for without a break.
func (o QuoteOutput) Ask(ctx context.Context, topic *shard.Topic, group string, every time.Duration) (since time.Time, err error) {
	text, _, err := topic.Settings(group).Get(ctx, o.setting())
	if err != nil {
		return since, err
	}
	a, now := parseAsk(text), time.Now()
	if a == (ask{}) {
		a.since = now.UnixMilli()
	}
	if o == ServedQuotes || every.Milliseconds() <= a.every || a.until < now.Add(askLasts/2).UnixMilli() {
		err = topic.Settings(group).Set(ctx, o.setting(), fmt.Sprintf(askFormat, max(every.Milliseconds(), 1), a.since, now.Add(askLasts).UnixMilli()))
	}
	return time.UnixMilli(a.since), err
}

// KeepAsking repeats [QuoteOutput.Ask] until stop is called.
func (o QuoteOutput) KeepAsking(ctx context.Context, topic *shard.Topic, group string, every time.Duration) (stop func(), err error) {
	if topic.Format() == 1 {
		return nil, fmt.Errorf("ask for quotes: %w", shard.ErrOldFormat)
	}
	return repeat(ctx, AskEvery, func(ctx context.Context) error {
		_, err := o.Ask(ctx, topic, group, every)
		return err
	})
}

// repeat does something now, and if that succeeds at an interval until stop is called. The next time makes up for a failure.
func repeat(ctx context.Context, every time.Duration, do func(context.Context) error) (stop func(), err error) {
	if err := do(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var repeater sync.WaitGroup
	repeater.Go(func() {
		for sleep(ctx, every) == nil {
			_ = do(ctx)
		}
	})
	return func() {
		cancel()
		repeater.Wait()
	}, nil
}

// pushes has, for each of quoteOutputs, the interval that a member was asked for, or 0.
type pushes [len(quoteOutputs)]atomic.Int64

func (p *pushes) refresh(ctx context.Context, topic *shard.Topic, group string) error {
	if topic.Format() == 1 {
		return nil
	}
	settings, err := topic.Settings(group).All(ctx)
	for i := 0; i < len(p) && err == nil; i++ {
		p[i].Store(parseAsk(settings[quoteOutputs[i].setting()]).every * int64(time.Millisecond))
	}
	return err
}

func (p *pushes) longest() (every time.Duration) {
	for i := range p {
		every = max(every, time.Duration(p[i].Load()))
	}
	return every
}

// changed has a symbol's quote emitted by a timer. Those of all symbols share their times, and so their commits.
func (p *pushes) changed(r *shard.Record, state *ticker.State, now time.Time) {
	for i, output := range quoteOutputs {
		every := time.Duration(p[i].Load())
		if every == 0 {
			continue
		}
		at, waits := r.TimerAt(string(output))
		// A group that is behind would reach the timer only at the end of its backlog.
		if overdue := waits && now.Sub(at) > every; overdue || r.Competing() {
			output.emit(r, state)
			waits = r.Competing()
		}
		if !waits {
			r.SetTimer(string(output), now.Truncate(every).Add(every), nil)
		}
	}
}

// emit tells of a quote that was reset only where it is shown.
func (o QuoteOutput) emit(r *shard.Record, state *ticker.State) {
	if state.Ticks() > 0 || o == ServedQuotes {
		r.Emit(string(o), state.AppendQuote(make([]byte, 0, 128)))
	}
}

// offeredSetting is a notifier's, and has the start of the ask for which it was offered every quote.
const offeredSetting = "ticker.offered"

// askForQuotes is [QuoteOutput.Ask] for a notifier, which also gets the quotes that changed while nobody asked.
func (d delivery) askForQuotes(ctx context.Context, output *shard.Topic) error {
	since, err := NotifiedQuotes.Ask(ctx, d.topic, d.group, d.Every)
	if err != nil {
		return err
	}
	stamp := fmt.Sprint(since.UnixMilli())
	if offered, _, err := output.Settings(d.Name).Get(ctx, offeredSetting); err != nil || offered == stamp {
		return err
	}
	if err := sleep(ctx, min(AskHeard, time.Until(since.Add(AskHeard)))); err != nil {
		return err
	}
	pub := d.topic.NewPublisher(shard.ToGroup(d.group))
	err = shard.States(ctx, d.topic, d.group, func(symbol string, _ *ticker.State) error {
		return pub.Enqueue(ctx, symbol, []byte{emitQuote})
	})
	if err := errors.Join(err, pub.Close(ctx)); err != nil {
		return err
	}
	if done, err := d.topic.Await(ctx, d.group, patience); err != nil {
		return err
	} else if !done {
		d.Logger.Warn("the group stands still, and its quotes come only once a member runs", zap.String("group", d.group))
	}
	return output.Settings(d.Name).Set(ctx, offeredSetting, stamp)
}
