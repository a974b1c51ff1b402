package testbed

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// A witnessPipe multiplexes calls over the standard streams of java/Witness.java,
// which describes the protocol.
type witnessPipe struct {
	process  *Process
	requests *os.File // an os.File serializes whole writes
	lastID   atomic.Int64
	pending  sync.Map // id -> *witnessCall
}

type witnessCall struct {
	items [][]string // the reader's until it sends on done
	done  chan error
}

func (b *Bed) startWitnessPipe(c command) (*witnessPipe, error) {
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	replies, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	if err := b.onClose(func() { requests.Close(); replies.Close() }); err != nil {
		return nil, err
	}
	c.stdin, c.stdout = stdin, stdout
	process, err := b.start(c)
	if err != nil {
		return nil, err
	}
	w := &witnessPipe{process: process, requests: requests}
	go w.read(bufio.NewReader(replies))
	return w, nil
}

// read ends with the witness's process.
func (w *witnessPipe) read(replies *bufio.Reader) {
	for {
		line, err := replies.ReadString('\n')
		if err != nil {
			return
		}
		words := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		entry, waiting := w.pending.Load(words[0])
		if !waiting {
			continue
		}
		call, kind, values := entry.(*witnessCall), words[1], words[2:]
		for i, value := range values {
			decoded, _ := hex.DecodeString(value) // Witness.java writes only hex
			values[i] = string(decoded)
		}
		switch kind {
		case "item":
			call.items = append(call.items, values)
		case "ok":
			call.done <- nil
		default:
			call.done <- errors.New(values[0])
		}
	}
}

// call runs a verb and passes each item of the reply to visit.
func (w *witnessPipe) call(ctx context.Context, visit func(item []string), verb string, args ...string) error {
	id, call := strconv.FormatInt(w.lastID.Add(1), 10), &witnessCall{done: make(chan error, 1)}
	w.pending.Store(id, call)
	defer w.pending.Delete(id)

	request := []byte(id + " " + verb)
	for _, arg := range args {
		request = hex.AppendEncode(append(request, ' '), []byte(arg))
	}
	if _, err := w.requests.Write(append(request, '\n')); err != nil {
		return w.process.failure(err)
	}
	select {
	case err := <-call.done:
		if err != nil {
			return fmt.Errorf("witness: %s: %w", verb, err)
		}
		for _, item := range call.items {
			visit(item)
		}
		return nil
	case <-w.process.Done():
		return w.process.failure(fmt.Errorf("ended during %s", verb))
	case <-ctx.Done():
		return w.process.failure(fmt.Errorf("%s: %w", verb, ctx.Err()))
	}
}
