package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/bench/internal/harness"
)

// batch is how many messages share one acknowledgement, from the server or to it.
const batch = 1000

// mostPayload is the most that NATS advises.
const mostPayload = 8 << 20

// A jetStream has a stream for each partition of the symbols, each with one
// consumer. The server is in this process, but is reached over loopback as Redis is.
type jetStream struct {
	*harness.Run
	dir    string
	server *server.Server
	// There is a connection for the publisher, and one for each member.
	clients   []jetstream.JetStream
	subjects  []string
	streams   []jetstream.Stream
	consumers []jetstream.Consumer
}

func openJetStream(ctx context.Context, r *harness.Run) (harness.Pipe, error) {
	j := &jetStream{Run: r}
	if err := j.open(ctx); err != nil {
		return harness.Pipe{}, errors.Join(err, j.close(ctx))
	}
	return harness.Pipe{Publish: j.publish, Consume: j.members(j.follow), Trim: j.trim, Delete: j.close}, nil
}

func (j *jetStream) open(ctx context.Context) (err error) {
	j.dir, err = os.MkdirTemp("", "ticklane-nats-")
	if err != nil {
		return err
	}
	j.server, err = server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: j.dir, NoSigs: true, MaxPayload: mostPayload,
	})
	if err != nil {
		return err
	}
	j.server.Start()
	if !j.server.ReadyForConnections(10 * time.Second) {
		return errors.New("the NATS server did not start")
	}
	for range j.Members + 1 {
		conn, err := nats.Connect(j.server.ClientURL())
		if err != nil {
			return err
		}
		js, err := jetstream.New(conn)
		if err != nil {
			conn.Close()
			return err
		}
		j.clients = append(j.clients, js)
	}
	for i := range j.Shards {
		name := fmt.Sprint("t", i)
		stream, err := j.clients[i%j.Members].CreateStream(ctx, jetstream.StreamConfig{
			Name: name, Storage: jetstream.MemoryStorage, AllowBatchPublish: true,
		})
		if err != nil {
			return err
		}
		consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: harness.Group, AckPolicy: jetstream.AckAllPolicy, MaxAckPending: -1, MemoryStorage: true,
		})
		if err != nil {
			return err
		}
		j.subjects = append(j.subjects, name)
		j.streams = append(j.streams, stream)
		j.consumers = append(j.consumers, consumer)
	}
	return nil
}

func (j *jetStream) close(context.Context) error {
	for _, js := range j.clients {
		js.Conn().Close()
	}
	if j.server != nil {
		j.server.Shutdown()
		j.server.WaitForShutdown()
	}
	return os.RemoveAll(j.dir)
}

// publish uses fast batches, which are stored as they arrive and report any gap.
func (j *jetStream) publish(ctx context.Context) error {
	batches := map[int]jetstreamext.FastPublisher{}
	err := j.Send(ctx, batch, func(ticks harness.Raw) (err error) {
		for tick := range ticks.Each() {
			i := harness.Partition(j.Tape.Symbol(tick), j.Shards)
			if batches[i] == nil {
				flow := jetstreamext.FastPublishFlowControl{Flow: batch, MaxOutstandingAcks: 2}
				batches[i], err = jetstreamext.NewFastPublisher(j.clients[j.Members], flow)
				if err != nil {
					return err
				}
			}
			if _, err := batches[i].Add(j.subjects[i], tick); err != nil {
				return err
			}
		}
		return nil
	})
	for _, b := range batches {
		if err == nil {
			_, err = b.Close(ctx)
		}
	}
	return err
}

// trim purges what has been acknowledged.
func (j *jetStream) trim(ctx context.Context) error {
	for i, consumer := range j.consumers {
		info, err := consumer.Info(ctx)
		if err == nil && info.AckFloor.Stream > 0 {
			err = j.streams[i].Purge(ctx, jetstream.WithPurgeSequence(info.AckFloor.Stream+1))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// members returns a [harness.Pipe.Consume] that follows each partition of a member.
func (j *jetStream) members(follow func(ctx context.Context, partition int) error) func(context.Context, int) error {
	return func(ctx context.Context, member int) error {
		tasks, ctx := errgroup.WithContext(ctx)
		for i := member; i < j.Shards; i += j.Members {
			tasks.Go(func() error { return follow(ctx, i) })
		}
		return tasks.Wait()
	}
}

func (j *jetStream) follow(ctx context.Context, partition int) error {
	var ticks harness.Raw
	handle := func(tick []byte) error {
		ticks = append(ticks, tick...)
		return j.Handle(tick)
	}
	return j.inBatches(ctx, partition, batch, handle, func(last jetstream.Msg) error {
		if err := last.DoubleAck(ctx); err != nil {
			return err
		}
		j.Committed(ticks.Len(), ticks.Places())
		ticks = ticks[:0]
		return nil
	})
}

// inBatches handles the messages that have arrived, up to so many, and then commits them, while more are fetched.
func (j *jetStream) inBatches(
	ctx context.Context, partition, most int, handle func([]byte) error, commit func(last jetstream.Msg) error,
) error {
	arrived := make(chan jetstream.Msg, 2*most)
	fetching, err := j.consumers[partition].Consume(func(m jetstream.Msg) {
		select {
		case arrived <- m:
		case <-ctx.Done():
		}
	}, jetstream.PullMaxMessages(2*most))
	if err != nil {
		return err
	}
	defer fetching.Stop()

	handled := 0
	for {
		select {
		case <-ctx.Done():
			return nil
		case m := <-arrived:
			if err := handle(m.Data()); err != nil {
				return err
			}
			handled++
			if len(arrived) > 0 && handled < most {
				continue
			}
			if err := commit(m); err != nil {
				return err
			}
			handled = 0
		}
	}
}
