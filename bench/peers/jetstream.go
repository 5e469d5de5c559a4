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

// A jetStream has a stream for each partition of the symbols, each with one
// consumer. The server is in this process, but is reached over loopback as Redis is.
type jetStream struct {
	*harness.Run
	dir    string
	server *server.Server
	// There is a connection for the publisher, and one for each member.
	clients   []jetstream.JetStream
	subjects  []string
	consumers []jetstream.Consumer
}

func openJetStream(ctx context.Context, r *harness.Run) (harness.Pipe, error) {
	j := &jetStream{Run: r}
	if err := j.open(ctx); err != nil {
		return harness.Pipe{}, errors.Join(err, j.close(ctx))
	}
	return harness.Pipe{Publish: j.publish, Consume: j.consume, Delete: j.close}, nil
}

func (j *jetStream) open(ctx context.Context) (err error) {
	if j.dir, err = os.MkdirTemp("", "ticklane-nats-"); err != nil {
		return err
	}
	j.server, err = server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: j.dir, NoSigs: true})
	if err != nil {
		return err
	}
	if j.server.Start(); !j.server.ReadyForConnections(10 * time.Second) {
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
		stream, err := j.clients[i%j.Members].CreateStream(ctx, jetstream.StreamConfig{Name: name, Storage: jetstream.MemoryStorage, AllowBatchPublish: true})
		if err != nil {
			return err
		}
		consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "bench", AckPolicy: jetstream.AckAllPolicy, MaxAckPending: -1, MemoryStorage: true})
		if err != nil {
			return err
		}
		j.subjects, j.consumers = append(j.subjects, name), append(j.consumers, consumer)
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
	err := j.Send(ctx, batch, func(ticks harness.Packed) (err error) {
		for tick := range ticks.Each() {
			i := partition(j.Tape.Symbol(tick), j.Shards)
			if batches[i] == nil {
				flow := jetstreamext.FastPublishFlowControl{Flow: batch, MaxOutstandingAcks: 2}
				if batches[i], err = jetstreamext.NewFastPublisher(j.clients[j.Members], flow); err != nil {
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

func (j *jetStream) consume(ctx context.Context, member int) error {
	tasks, ctx := errgroup.WithContext(ctx)
	for i := member; i < j.Shards; i += j.Members {
		tasks.Go(func() error { return j.follow(ctx, j.consumers[i]) })
	}
	return tasks.Wait()
}

// follow handles what has arrived and acknowledges the last of it, while more is fetched.
func (j *jetStream) follow(ctx context.Context, consumer jetstream.Consumer) error {
	arrived := make(chan jetstream.Msg, 2*batch)
	fetching, err := consumer.Consume(func(m jetstream.Msg) {
		select {
		case arrived <- m:
		case <-ctx.Done():
		}
	}, jetstream.PullMaxMessages(2*batch))
	if err != nil {
		return err
	}
	defer fetching.Stop()

	for ticks := harness.Packed(nil); ; {
		select {
		case <-ctx.Done():
			return nil
		case m := <-arrived:
			if err := j.Handle(m.Data()); err != nil {
				return err
			}
			if ticks = append(ticks, m.Data()...); len(arrived) > 0 && ticks.Len() < batch {
				continue
			}
			if err := m.DoubleAck(ctx); err != nil {
				return err
			}
			j.Committed(ticks.Len(), ticks.Places())
			ticks = ticks[:0]
		}
	}
}
