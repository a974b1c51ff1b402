// Package fileinput replaces Benthos's file input, with the same fields and metadata.
//
// Benthos's own (v4.60.0) can end with status 0 after losing lines: it stops replaying nacked messages once it has read
// the last file, and it skips the rest of a file after a read error, such as a line that is too long.
package fileinput

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/io" // registers first, so that ours wins
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/redpanda-data/benthos/v4/public/service/codec"
)

const (
	fieldPaths  = "paths"
	fieldDelete = "delete_on_finish"

	// complaintPause spaces out the repeats of an error, since the engine logs each one.
	complaintPause = 10 * time.Second
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Local").
		Summary("Reads files one after another, and ends once every message is acknowledged.").
		Description("A file that cannot be read to its end halts the input. Metadata: `path`, `mod_time` and `mod_time_unix`.").
		Field(service.NewStringListField(fieldPaths).Description("The files. Patterns such as `*` and `**` are expanded at the start.")).
		Fields(codec.DeprecatedCodecFields("lines")...).
		Fields(
			service.NewBoolField(fieldDelete).Default(false).Advanced().Description("Deletes each file once all its messages are acknowledged."),
			service.NewAutoRetryNacksToggleField(),
		)
}

func init() { service.MustRegisterBatchInput("file", spec(), newInput) }

type input struct {
	files    *service.FS
	scanners codec.DeprecatedFallbackCodec
	deletes  bool

	// These are used only by ReadBatch, which is never called concurrently.
	paths    []string // the first is the one being read
	modified time.Time
	failure  error

	mu      sync.Mutex // guards scanner against Close; never held during a read
	scanner codec.DeprecatedFallbackStream
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	in := &input{files: res.FS()}
	patterns, err := conf.FieldStringList(fieldPaths)
	if err != nil {
		return nil, err
	}
	var pathsErr, deleteErr error
	in.paths, pathsErr = service.Globs(in.files, patterns...)
	in.deletes, deleteErr = conf.FieldBool(fieldDelete)
	in.scanners, err = codec.DeprecatedCodecFromParsed(conf)
	if err := errors.Join(pathsErr, deleteErr, err); err != nil {
		return nil, err
	}
	return service.AutoRetryNacksBatchedToggled(conf, in)
}

func (in *input) Connect(context.Context) error { return nil }

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	if in.failure != nil {
		select {
		case <-time.After(complaintPause):
			return nil, nil, in.failure
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	for ; len(in.paths) > 0; in.paths = in.paths[1:] {
		batch, ack, err := in.read(ctx, in.paths[0])
		switch {
		case err == nil || ctx.Err() != nil:
			return batch, ack, err
		case !errors.Is(err, io.EOF):
			in.failure = fmt.Errorf("halted at file %q; fix it or the scanner's settings, and run again: %w", in.paths[0], err)
			return nil, nil, in.failure
		}
		if err := in.Close(ctx); err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, service.ErrEndOfInput
}

func (in *input) read(ctx context.Context, path string) (service.MessageBatch, service.AckFunc, error) {
	scanner, err := in.open(path)
	if err != nil {
		return nil, nil, err
	}
	batch, ack, err := scanner.NextBatch(ctx)
	for _, msg := range batch {
		msg.MetaSetMut("path", path)
		msg.MetaSetMut("mod_time_unix", in.modified.Unix())
		msg.MetaSetMut("mod_time", in.modified.Format(time.RFC3339))
	}
	return batch, ack, err
}

// open returns the current scanner, or starts one.
func (in *input) open(path string) (codec.DeprecatedFallbackStream, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.scanner != nil {
		return in.scanner, nil
	}
	info, err := in.files.Stat(path)
	if err != nil {
		return nil, err
	}
	file, err := in.files.Open(path)
	if err != nil {
		return nil, err
	}
	details := service.NewScannerSourceDetails()
	details.SetName(path)
	scanner, err := in.scanners.Create(file, func(_ context.Context, nack error) error {
		if nack != nil || !in.deletes {
			return nil
		}
		return in.files.Remove(path)
	}, details)
	if err != nil {
		file.Close()
		return nil, err
	}
	in.scanner, in.modified = scanner, info.ModTime().UTC()
	return scanner, nil
}

// Close closes the current file.
func (in *input) Close(ctx context.Context) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	scanner := in.scanner
	if in.scanner = nil; scanner == nil {
		return nil
	}
	return scanner.Close(ctx)
}
