package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// A feed puts a dataset where a client will read it. What it opens lasts until the context ends.
type feed func(context.Context, *rig, dataset, *launch) error

const (
	kafkaInput  = `redpanda: {seed_brokers: ["${KAFKA}"], topics: ["${TOPIC}"], consumer_group: "${GROUP}", stop_at_end: %t}`
	subject     = "orders"
	httpClients = 256
	// natsWindow is how many messages may await their answer. Core NATS drops what a subscriber cannot take.
	natsWindow = 20_000
)

func fromKafka(ctx context.Context, r *rig, d dataset, l *launch) (err error) {
	l.input = fmt.Sprintf(kafkaInput, true)
	l.variables["TOPIC"], err = r.topic(ctx, d)
	return err
}

func fromFile(_ context.Context, r *rig, d dataset, l *launch) error {
	path, err := r.lines(d)
	l.input = fmt.Sprintf("file: {paths: [%q]}", path)
	return err
}

func fromStdin(ctx context.Context, r *rig, d dataset, l *launch) error {
	path, err := r.lines(d)
	if err != nil {
		return err
	}
	l.input = "stdin: {}"
	l.binary.Stdin, err = os.Open(path)
	context.AfterFunc(ctx, func() { l.binary.Stdin.Close() })
	return err
}

func fromHTTP(_ context.Context, r *rig, d dataset, l *launch) error {
	ports, err := r.bed.Ports(1)
	if err != nil {
		return err
	}
	address := fmt.Sprint("127.0.0.1:", ports[0])
	l.input = fmt.Sprintf("http_server: {address: %q}", address)
	l.drive = func(ctx context.Context) error {
		if err := poll(ctx, func() (bool, error) {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil, nil
		}); err != nil {
			return err
		}
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: httpClients}}
		defer client.CloseIdleConnections()
		return concurrently(ctx, httpClients, values(r.records(d)), func(ctx context.Context, value []byte) error {
			return post(ctx, client, "http://"+address+"/post", value)
		})
	}
	return nil
}

func post(ctx context.Context, client *http.Client, url string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("http_server answered %s", response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func startNATS(ctx context.Context, r *rig) (*server.Server, *nats.Conn, error) {
	dir, err := os.MkdirTemp(r.bed.Dir, "nats-")
	if err != nil {
		return nil, nil, err
	}
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: dir, NoSigs: true})
	if err != nil {
		return nil, nil, err
	}
	broker.Start()
	context.AfterFunc(ctx, broker.Shutdown)
	if err := poll(ctx, func() (bool, error) { return broker.ReadyForConnections(time.Second), nil }); err != nil {
		return nil, nil, err
	}
	conn, err := nats.Connect(broker.ClientURL(), nats.NoReconnect())
	return broker, conn, err
}

func fromJetStream(ctx context.Context, r *rig, d dataset, l *launch) error {
	broker, conn, err := startNATS(ctx, r)
	if err != nil {
		return err
	}
	l.input = fmt.Sprintf("nats_jetstream: {urls: [%q], subject: %s, durable: bench, stop_at_end: true}", broker.ClientURL(), subject)
	streams, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	if _, err := streams.CreateStream(ctx, jetstream.StreamConfig{Name: subject, Subjects: []string{subject}}); err != nil {
		return err
	}
	for _, value := range r.records(d) {
		if _, err := streams.PublishAsync(subject, value, jetstream.WithStallWait(time.Minute)); err != nil {
			return err
		}
	}
	return poll(ctx, func() (bool, error) { return streams.PublishAsyncPending() == 0, nil })
}

// fromNATS sends requests, which the input answers once they are stored.
func fromNATS(ctx context.Context, r *rig, d dataset, l *launch) error {
	broker, conn, err := startNATS(ctx, r)
	if err != nil {
		return err
	}
	l.input = fmt.Sprintf("nats: {urls: [%q], subject: %s}", broker.ClientURL(), subject)
	answers, err := conn.SubscribeSync(nats.NewInbox())
	l.drive = func(ctx context.Context) error {
		if err := poll(ctx, func() (bool, error) { return broker.GlobalAccount().SubscriptionInterest(subject), nil }); err != nil {
			return err
		}
		unanswered := 0
		drainTo := func(most int) (err error) {
			for ; unanswered > most && err == nil; unanswered-- {
				_, err = answers.NextMsgWithContext(ctx)
			}
			return err
		}
		for _, value := range r.records(d) {
			if err := conn.PublishRequest(subject, answers.Subject, value); err != nil {
				return err
			}
			unanswered++
			if err := drainTo(natsWindow); err != nil {
				return err
			}
		}
		return drainTo(0)
	}
	return err
}

func values(input records) func(func([]byte) bool) {
	return func(yield func([]byte) bool) {
		input(func(_, value []byte) bool { return yield(value) })
	}
}

// concurrently hands the items to a number of workers, and stops at the first error.
func concurrently[T any](ctx context.Context, workers int, items func(func(T) bool), work func(context.Context, T) error) error {
	group, working := errgroup.WithContext(ctx)
	queue := make(chan T, workers)
	for range workers {
		group.Go(func() error {
			for item := range queue {
				if err := work(working, item); err != nil {
					return err
				}
			}
			return nil
		})
	}
	items(func(item T) bool {
		select {
		case queue <- item:
			return true
		case <-working.Done():
			return false
		}
	})
	close(queue)
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// poll asks until done: every millisecond at first, and later at a twentieth of the time waited, which bounds both
// its cost and how late it notices.
func poll(ctx context.Context, done func() (bool, error)) error {
	for start := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(time.Millisecond, time.Since(start)/20)):
		}
	}
}
