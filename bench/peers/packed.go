package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/packed"
)

// A packedJetStream has a frame in each message. A commit is one message with all
// that has changed, which is far cheaper than a put for each key. Nothing compacts those.
type packedJetStream struct {
	jetStream
	changes, candles jetstream.Stream
}

const changesStream, candlesStream = "changes", "candles"

func openPackedJetStream(ctx context.Context, r *harness.Run) (harness.Pipe, error) {
	j := &packedJetStream{jetStream: jetStream{Run: r}}
	err := j.open(ctx)
	if err == nil {
		j.changes, err = j.createOutput(ctx, changesStream)
	}
	if err == nil {
		j.candles, err = j.createOutput(ctx, candlesStream)
	}
	if err != nil {
		return harness.Pipe{}, errors.Join(err, j.close(ctx))
	}
	trim := func(ctx context.Context) error { return errors.Join(j.trim(ctx), j.candles.Purge(ctx)) }
	store := packed.Store{Run: r, Read: j.read}
	return harness.Pipe{Publish: j.publish, Consume: j.members(j.follow), Store: store, Trim: trim, Delete: j.close}, nil
}

func (j *packedJetStream) createOutput(ctx context.Context, name string) (jetstream.Stream, error) {
	config := jetstream.StreamConfig{Name: name, Subjects: []string{name + ".*"}, Storage: jetstream.MemoryStorage}
	return j.clients[0].CreateStream(ctx, config)
}

func (j *packedJetStream) publish(ctx context.Context) error {
	return packed.Publish(ctx, j.Run, func(frames [][]byte) error {
		return publishAll(ctx, j.clients[j.Members], j.subjects, frames)
	})
}

// publishAll stores each message that is not empty under its subject, in one round trip.
func publishAll(ctx context.Context, js jetstream.JetStream, subjects []string, messages [][]byte) error {
	var acks []jetstream.PubAckFuture
	for i, message := range messages {
		if len(message) == 0 {
			continue
		}
		ack, err := js.PublishAsync(subjects[i], message)
		if err != nil {
			return err
		}
		acks = append(acks, ack)
	}
	for _, ack := range acks {
		select {
		case <-ack.Ok():
		case err := <-ack.Err():
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// follow counts a batch as committed once its results are stored, and does not wait for the reply to its acknowledgement.
func (j *packedJetStream) follow(ctx context.Context, partition int) error {
	e, suffix := packed.NewEvaluator(j.Run), "."+strconv.Itoa(partition)
	subjects := []string{changesStream + suffix, candlesStream + suffix}
	var changes []byte
	store := func(c *packed.Changes) error {
		changes = changes[:0]
		for i, key := range c.Keys {
			changes = packed.AppendPair(changes, key, c.Values[i])
		}
		return publishAll(ctx, j.clients[partition%j.Members], subjects, [][]byte{changes, c.Candles})
	}
	return j.inBatches(ctx, partition, packed.FramesABatch, e.Apply, func(last jetstream.Msg) error {
		if err := e.Commit(store); err != nil {
			return err
		}
		return last.Ack()
	})
}

// read replays the changes.
func (j *packedJetStream) read(ctx context.Context, partsToo bool) (map[string]string, error) {
	info, err := j.changes.Info(ctx)
	if err != nil {
		return nil, err
	}
	consumer, err := j.changes.CreateConsumer(ctx, jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true})
	if err != nil {
		return nil, err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(2 * mostPayload))
	if err != nil {
		return nil, err
	}
	defer messages.Stop()
	all := map[string]string{}
	keep := func(key, value []byte) error {
		name := string(key)
		if partsToo || !packed.IsPart(name) {
			all[name] = string(value)
		}
		return nil
	}
	for range info.State.Msgs {
		m, err := messages.Next(jetstream.NextContext(ctx))
		if err == nil {
			err = packed.EachPair(m.Data(), keep)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}
