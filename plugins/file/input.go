// Package file replaces Benthos's file input, with the same fields and metadata.
//
// Benthos's own (v4.60.0) can end with status 0 after losing lines: it stops replaying nacked messages once it has read
// the last file, and it skips the rest of a file after a read error, such as a line that is too long.
package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/io" // registers first, so that ours wins
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/redpanda-data/benthos/v4/public/service/codec"

	"github.com/connect/connect/internal/memory"
	"github.com/connect/connect/internal/plan"
	"github.com/connect/connect/internal/wait"
)

const (
	fieldPaths  = "paths"
	fieldDelete = "delete_on_finish"

	// complaintPause spaces out the repeats of an error, since the engine logs each one.
	complaintPause = 10 * time.Second
	// batchBytes is the size of a batch, where no component cares about batches. Otherwise the scanner decides.
	batchBytes = 8 << 20
)

var metadataKeys = [3]string{"path", "mod_time_unix", "mod_time"}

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
	rebatch  bool

	// These are used only by ReadBatch, which is never called concurrently.
	paths    []string // the first is the one being read
	metadata [3]any   // of that file, in the order of metadataKeys
	regular  bool     // reading it never waits for a writer
	pending  error    // what ended the last batch, to be returned next
	failure  error

	mu      sync.Mutex // guards scanner against Close; never held during a read
	scanner codec.DeprecatedFallbackStream
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	in := &input{files: res.FS(), rebatch: plan.For(res).BatchFile}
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
		return nil, nil, cmp.Or(wait.Sleep(ctx, complaintPause), in.failure)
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
	var batch service.MessageBatch
	var acks []service.AckFunc
	for size := 0; in.pending == nil && (len(acks) == 0 || in.rebatch && in.regular && size < batchBytes); {
		next, ack, err := scanner.NextBatch(ctx)
		if in.pending = err; err == nil {
			batch, acks = append(batch, next...), append(acks, ack)
		}
		for _, msg := range next {
			for i, key := range metadataKeys {
				msg.MetaSetMut(key, in.metadata[i])
			}
			size += memory.SizeOf(msg)
		}
	}
	if len(acks) == 0 {
		err, in.pending = in.pending, nil
		return nil, nil, err
	}
	return batch, func(ctx context.Context, nack error) (err error) {
		for _, ack := range acks {
			err = errors.Join(err, ack(ctx, nack))
		}
		return err
	}, nil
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
	in.scanner, in.regular = scanner, info.Mode().IsRegular()
	in.metadata = [3]any{path, info.ModTime().Unix(), info.ModTime().UTC().Format(time.RFC3339)}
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
