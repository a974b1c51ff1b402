package file

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/fields"
)

// readAhead bounds the messages that wait for the pipeline, and so a batch where nothing cares about batches.
const readAhead = 8 << 20

// A scanner cuts one file into messages.
type scanner interface {
	NextBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error)
	Close(ctx context.Context) error
}

// files is what the inputs differ in.
type files struct {
	names  []string
	finite bool // none is a pipe or a terminal
	open   func(name string) (fs.File, error)
	scan   func(name string, file fs.File) (scanner, error)
}

// An input reads files one after another. Connect starts the goroutine that does so. Close ends it, and does not wait
// for it, since nothing interrupts a read of some pipes.
type input struct {
	files
	source  *delivery.Source
	backlog *delivery.Backlog

	life  context.Context
	end   context.CancelFunc
	start sync.Once
}

func deliveryFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewAutoRetryNacksToggleField().
			Description("Whether a message that one of Benthos's outputs rejects is sent again, or else halts the input. If not, it is dropped."),
		delivery.ReplayField(),
	}
}

func newInput(conf *service.ParsedConfig, res *service.Resources, from files) *input {
	source := delivery.NewSource(conf, res)
	drops := !fields.NewReader(conf).Bool(service.AutoRetryNacksToggleFieldName)
	in := &input{files: from, source: source, backlog: delivery.NewBacklog(source, delivery.BacklogOptions{
		MaxCost:    readAhead,
		Join:       source.Advice().Rebatch && !drops,
		PassNacks:  drops,
		DropNacked: drops,
	})}
	if in.finite {
		source.BeginJob("its files")
	}
	in.life, in.end = context.WithCancel(context.Background())
	return in
}

func (in *input) Connect(context.Context) error {
	in.start.Do(func() {
		go func() { in.backlog.End(in.readAll(in.life)) }()
	})
	return nil
}

func (in *input) readAll(ctx context.Context) error {
	for _, name := range in.names {
		switch err := in.read(ctx, name); {
		case errors.Is(err, delivery.ErrHalted):
			return nil
		case err != nil:
			return fmt.Errorf("halted at file %q; fix it or the input's settings, and run again: %w", name, err)
		}
	}
	return nil
}

func (in *input) read(ctx context.Context, name string) error {
	file, err := in.open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	messages, err := in.scan(name, file)
	if errors.Is(err, io.EOF) { // a scanner that starts with a heading found none
		return nil
	} else if err != nil {
		return err
	}
	defer messages.Close(ctx)
	partition := in.backlog.Begin(name)
	for {
		batch, ack, err := messages.NextBatch(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = swallowedLines(batch)
		}
		if err == nil && len(batch) > 0 {
			err = in.backlog.Write(ctx, partition, batch, ack)
		} else if err == nil {
			err = ack(ctx, nil)
		}
		if err != nil {
			return err
		}
	}
}

// swallowedLines finds a CSV row that the scanner flagged after a stray quote made it read on. Passing that row to a
// handler would lose the lines that it took in.
func swallowedLines(batch service.MessageBatch) error {
	for _, msg := range batch {
		malformed, isCSV := errors.AsType[*csv.ParseError](msg.GetError())
		if isCSV && errors.Is(malformed, csv.ErrQuote) && malformed.Line > malformed.StartLine {
			return malformed
		}
	}
	return nil
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	return in.backlog.Read(ctx)
}

func (in *input) Close(context.Context) error {
	if in.backlog.HasUnfinished() { // they have left their pipe, and are in no output
		in.source.BeginJob("what it had read")
	}
	in.end()
	in.source.Close()
	return nil
}
