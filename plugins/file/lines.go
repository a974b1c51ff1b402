package file

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/memory"
)

const (
	fieldLineEnd   = "custom_delimiter"
	fieldMaxLine   = "max_buffer_size"
	fieldOmitEmpty = "omit_empty"
)

func init() {
	spec := service.NewConfigSpec().Stable().Summary("Makes a message of each line.").Fields(
		service.NewStringField(fieldLineEnd).Optional().Description("What ends a line, instead of a line break."),
		service.NewIntField(fieldMaxLine).Optional().
			Description("The longest line, in bytes. Defaults to 128 MiB in a file or standard input, and to 64 KiB elsewhere."),
		service.NewBoolField(fieldOmitEmpty).Default(false).Description("Whether to skip empty lines."),
	)
	service.MustRegisterBatchScannerCreator("lines", spec,
		func(conf *service.ParsedConfig, _ *service.Resources) (service.BatchScannerCreator, error) {
			f := fields.NewReader(conf)
			return &lineSettings{[]byte(f.String(fieldLineEnd)), f.Count(1, fieldMaxLine), f.Bool(fieldOmitEmpty)}, f.Err()
		})
}

type lineSettings struct {
	end       []byte // empty for a line break
	limit     int    // 0 for the default
	omitEmpty bool
}

func (s *lineSettings) Create(from io.ReadCloser, done service.AckFunc, details *service.ScannerSourceDetails) (service.BatchScanner, error) {
	l := &lineScanner{lineSettings: *s, from: from, lines: bufio.NewScanner(from)}
	firstBuffer := 4 << 10
	switch isFile := details != nil && details.Name() != ""; {
	case l.limit > 0:
	case isFile:
		l.limit = memory.MaxMessageBytes
		firstBuffer = 64 << 10
	default: // a server can have any number of connections
		l.limit = bufio.MaxScanTokenSize
	}
	l.lines.Buffer(make([]byte, min(firstBuffer, l.limit)), l.limit+max(len(l.end), len("\r\n")))
	if len(l.end) > 0 {
		l.lines.Split(l.split)
	}
	return service.AutoAggregateBatchScannerAcks(l, done), nil
}

func (*lineSettings) Close(context.Context) error { return nil }

type lineScanner struct {
	lineSettings
	from   io.Closer
	lines  *bufio.Scanner
	number int
}

func (l *lineScanner) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if line, _, found := bytes.Cut(data, l.end); found {
		return len(line) + len(l.end), line, nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (l *lineScanner) NextBatch(context.Context) (service.MessageBatch, error) {
	// After a read error the scanner yields the part of a line that it has, which is no message.
	for l.lines.Scan() && l.lines.Err() == nil {
		l.number++
		if line := l.lines.Bytes(); len(line) > 0 || !l.omitEmpty {
			return service.MessageBatch{service.NewMessage(bytes.Clone(line))}, nil
		}
	}
	switch err := l.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is too long: the limit is %d bytes", l.number+1, l.limit)
	case err != nil:
		return nil, err
	}
	return nil, io.EOF
}

func (l *lineScanner) Close(context.Context) error { return l.from.Close() }
