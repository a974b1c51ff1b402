package file

import (
	"context"
	"encoding/csv"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/plan"
)

const (
	fieldHeader     = "parse_header_row"
	fieldDelimiter  = "delimiter"
	fieldLazyQuotes = "lazy_quotes"
	fieldBatchCount = "batch_count"
)

func csvSpec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Local").
		Summary("Reads CSV files one after another, a message for each row.").
		Description("A misplaced or unclosed quote ends the run with status 1, since where the next row starts is then unknown. "+
			"Metadata: `header`, `path`, `mod_time` and `mod_time_unix`.").
		Fields(
			pathsField(),
			service.NewBoolField(fieldHeader).Default(true).
				Description("Whether the first row names the fields of an object. If not, or if a row has more cells, it is an array."),
			service.NewStringField(fieldDelimiter).Default(",").Description("The one character between cells."),
			service.NewBoolField(fieldLazyQuotes).Default(false).
				Description("Allows a quote in a cell that is not quoted, and one that is not doubled in a cell that is."),
			deleteField(),
			service.NewIntField(fieldBatchCount).Default(1).Advanced().Description("How many rows make a batch."),
		).
		Fields(deliveryFields()...)
}

func init() {
	plan.Declare(plan.Input, "csv", csvSpec(), plan.Always(plan.GivesPositions|plan.Replays))
	service.MustRegisterBatchInput("csv", csvSpec(), newCSVInput)
}

func newCSVInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	f := fields.NewReader(conf)
	delimiter := f.String(fieldDelimiter)
	if utf8.RuneCountInString(delimiter) != 1 {
		f.Failf([]string{fieldDelimiter}, "must be one character")
	}
	lazyQuotes := f.Bool(fieldLazyQuotes)
	hasHeader := f.Bool(fieldHeader)
	batchCount := f.Count(1, fieldBatchCount)
	paths := readPaths(f, res.FS(), func(_ string, file fs.File, done service.AckFunc) (scanner, error) {
		rows := csv.NewReader(file)
		rows.Comma, _ = utf8.DecodeRuneInString(delimiter)
		rows.LazyQuotes = lazyQuotes
		rows.FieldsPerRecord = -1
		rows.ReuseRecord = true
		return service.AutoAggregateBatchScannerAcks(&csvScanner{rows: rows, wantsHeader: hasHeader, batchCount: batchCount}, done), nil
	})
	return newInput(conf, res, paths), f.Err()
}

var errLoneReturns = errors.New("its lines end in a carriage return alone, so all of it would be the header. Save it with LF or CRLF")

func hasLoneReturn(cell string) bool { return strings.Contains(cell, "\r") }

type csvScanner struct {
	rows        *csv.Reader
	wantsHeader bool
	batchCount  int

	header []any // of strings, as metadata must have them
	err    error // what ended the last batch
}

func (s *csvScanner) NextBatch(context.Context) (service.MessageBatch, error) {
	var batch service.MessageBatch
	for s.err == nil && len(batch) < s.batchCount {
		var row []string
		row, s.err = s.rows.Read()
		switch {
		case s.err != nil:
		case len(row) == 1 && strings.TrimSpace(row[0]) == "" && len(s.header) > 1: // a blank line
		case s.wantsHeader && s.header == nil && slices.ContainsFunc(row, hasLoneReturn):
			s.err = errLoneReturns
		case s.wantsHeader && s.header == nil:
			s.header = boxed(row)
		default:
			batch = append(batch, s.message(row))
		}
	}
	if len(batch) > 0 {
		return batch, nil
	}
	return nil, s.err
}

func (s *csvScanner) message(row []string) *service.Message {
	msg := service.NewMessage(nil)
	if len(row) > len(s.header) {
		msg.SetStructuredMut(boxed(row))
		return msg
	}
	object := make(map[string]any, len(row))
	for i, cell := range row {
		object[s.header[i].(string)] = cell
	}
	msg.SetStructuredMut(object)
	msg.MetaSetMut("header", s.header)
	return msg
}

func boxed(row []string) []any {
	cells := make([]any, len(row))
	for i, cell := range row {
		cells[i] = cell
	}
	return cells
}

func (*csvScanner) Close(context.Context) error { return nil }
