package hbaseoutput

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/origin"
	"github.com/connect/connect/internal/schema"
)

// maxChangeBytes keeps one message's cells within what a server takes in one request.
const maxChangeBytes = 200 << 20

type operation int

const (
	opUpsert  operation = iota
	opUpdate            // an upsert that replaces an earlier one
	opRetract           // the old image of an update
	opDelete
)

func parseOperation(word string) (operation, error) {
	switch word {
	case "upsert", "+I":
		return opUpsert, nil
	case "+U":
		return opUpdate, nil
	case "-U":
		return opRetract, nil
	case "delete", "-D":
		return opDelete, nil
	}
	for _, known := range []string{"upsert", "delete", "+I", "+U", "-U", "-D"} {
		if strings.EqualFold(strings.TrimSpace(word), known) {
			return parseOperation(known)
		}
	}
	return 0, fmt.Errorf("the operation is %.20q; it must be upsert, delete, +I, +U, -U or -D", word)
}

// The reader's last values, after those of the columns and the key's parts.
const (
	stampValue = iota
	ttlValue
	sourceValue
	sequenceValue
	extraValues
)

var (
	bigint         = codec.Format{Type: codec.Type{Kind: codec.BigInt}}
	extraValueName = [extraValues]string{fieldTimestamp, fieldTTL, fieldPosition + "." + fieldSource, fieldPosition + "." + fieldSequence}
)

// An encoder turns messages into changes. It is not safe for concurrent use.
type encoder struct {
	*settings
	maxCellBytes int
	reader       *schema.Reader
	members      *codec.Extractor // walks the object of a dynamic column

	// These alias the reader's values.
	columnValues, keyValues, extras []codec.Value

	batch   *batch
	change  change
	present []bool // by column: whether any message of the batch had its field
}

func newEncoder(s *settings, maxCellBytes int) *encoder {
	var sources []schema.Source
	for i := range s.schema.Columns {
		sources = append(sources, s.schema.Columns[i].Source)
	}
	extras := [extraValues]schema.Source{stampValue: s.stamp, ttlValue: s.ttlSource}
	if s.position != nil {
		extras[sourceValue], extras[sequenceValue] = s.position.source, s.position.sequence
	}
	e := &encoder{
		settings: s, maxCellBytes: maxCellBytes, members: codec.NewExtractor(nil), present: make([]bool, len(sources)),
		reader: schema.NewReader(slices.Concat(sources, s.schema.KeySources, extras[:])),
	}
	values, firstExtra := e.reader.Values, len(e.reader.Values)-extraValues
	e.columnValues, e.keyValues, e.extras = values[:len(sources)], values[len(sources):firstExtra], values[firstExtra:]
	return e
}

// encode validates every message, so that a bad one is never merged with a good one.
func (e *encoder) encode(messages service.MessageBatch) *batch {
	b := newBatch(messages)
	if e.position != nil {
		b.places = append(b.places, make([]place, len(messages))...)
	}
	e.batch = b
	clear(e.present)
	for i, msg := range messages {
		b.positions = append(b.positions, origin.Of(msg.Context()))
		arena, cells := len(b.arena), len(b.cells)
		e.change = change{message: int32(i)}
		switch changed, err := e.encodeMessage(msg); {
		case errors.Is(err, context.Canceled): // a processor was cut short by shutdown, which is not the message's fault
			b.fail(i, err)
		case err != nil:
			b.arena, b.cells = b.arena[:arena], b.cells[:cells]
			b.fail(i, &badMessage{error: fmt.Errorf("table %s: %w", e.tables[e.change.table], err)})
		case changed:
			b.changes = append(b.changes, e.change)
		}
		b.bytes += sizeOf(msg, len(b.arena)-arena)
		if sample := min(16, len(messages)/2); i+1 == sample { // the rest are likely of the same size
			rest := len(messages) - sample
			b.arena, b.cells = reserve(b.arena, min(len(b.arena)*rest/sample, 32<<20)), reserve(b.cells, min(len(b.cells)*rest/sample, 2<<20))
		}
	}
	e.batch = nil
	return b
}

// reserve makes room for n more. If it must allocate, it adds some, so that the next batch is likely to fit too.
func reserve[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return slices.Grow(s, n+n/4)
}

// sizeOf estimates a parsed message by what was taken from it, rather than serialise it.
func sizeOf(msg *service.Message, encoded int) int {
	if !msg.HasBytes() {
		return 8 * encoded
	}
	body, _ := msg.AsBytes()
	return len(body)
}

func (e *encoder) encodeMessage(msg *service.Message) (changed bool, err error) {
	if err := msg.GetError(); err != nil {
		return false, fmt.Errorf("a processor failed: %w", err)
	}
	op, err := e.operationOf(msg)
	switch {
	case err != nil:
		return false, err
	case e.position != nil && op != opUpsert:
		return false, errors.New("totals cannot be exact under an update or a delete, which would have to take back an earlier message")
	case op == opRetract:
		return false, nil
	}
	if err := e.reader.Read(msg); err != nil {
		return false, e.nameSource(err)
	}
	if e.reader.Blank && op != opDelete {
		if tombstone, _ := msg.MetaGet(origin.MetadataTombstone); tombstone == "true" {
			return false, errors.New("the message is a tombstone; to delete on these, use the changelog processor with `format: upsert_kafka`")
		}
		if !slices.ContainsFunc(e.columnValues, func(v codec.Value) bool { return v.Form != codec.Absent }) {
			return false, nil // a blank line
		}
	}
	if err := e.encodeAddress(msg); err != nil {
		return false, err
	}
	if op == opDelete {
		e.change.deletesRow = true
		e.change.size = uint32(len(e.schema.Columns)) * (hbase.CellOverhead + 16 + e.change.key.end - e.change.key.start)
		return true, nil
	}
	if err := e.encodeTTL(); err != nil {
		return false, err
	}
	if err := e.encodeCells(); err != nil {
		return false, err
	}
	if e.position != nil {
		return true, e.encodePlace()
	}
	return e.change.cells.end > e.change.cells.start, nil
}

func (e *encoder) nameSource(err error) error {
	failed, ok := errors.AsType[*schema.SourceError](err)
	switch {
	case !ok:
		return err
	case failed.Source < len(e.columnValues):
		return fmt.Errorf("column %s: %w", &e.schema.Columns[failed.Source], err)
	case failed.Source < len(e.columnValues)+len(e.keyValues):
		return fmt.Errorf("row key: %w", err)
	default:
		return fmt.Errorf("%s: %w", extraValueName[failed.Source-len(e.columnValues)-len(e.keyValues)], err)
	}
}

func (e *encoder) operationOf(msg *service.Message) (operation, error) {
	if e.operation != nil {
		word, err := e.operation.TryString(msg)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", fieldOperation, schema.WithoutValues(err))
		}
		return parseOperation(word)
	}
	if word, found := msg.MetaGet(origin.MetadataOperation); found {
		return parseOperation(word)
	}
	return opUpsert, nil
}

// encodeAddress finds the table, the row and the stamp.
func (e *encoder) encodeAddress(msg *service.Message) (err error) {
	if e.table != nil {
		text, err := e.table.TryString(msg)
		if err != nil {
			return fmt.Errorf("table: %w", schema.WithoutValues(err))
		}
		i := slices.Index(e.tables, hbase.TableName(strings.TrimPrefix(text, "default:")))
		if i < 0 {
			return fmt.Errorf("the message names table %.100q, which `tables` does not list", text)
		}
		e.change.table = uint16(i)
	}
	b, start := e.batch, len(e.batch.arena)
	if b.arena, err = e.schema.Key.Append(b.arena, e.keyValues); errors.Is(err, codec.ErrNoKey) {
		return fmt.Errorf("%w; it comes from %v", err, e.schema.KeySources)
	} else if err != nil {
		return err
	}
	e.change.key = span{uint32(start), uint32(len(b.arena))}
	if !e.stamp.IsZero() {
		if e.change.stamp, err = e.number(stampValue, &e.stampFormat); err == nil && e.change.stamp < 0 {
			err = errors.New("timestamp: HBase takes none before 1970")
		}
	}
	return err
}

// number reads one of the extra values, which must be there.
func (e *encoder) number(which int, format *codec.Format) (int64, error) {
	if v := e.extras[which]; v.Form == codec.Absent || format.IsNull(v) {
		return 0, fmt.Errorf("%s: the value is absent or null", extraValueName[which])
	}
	n, err := format.Int64(e.extras[which])
	if err != nil {
		return 0, fmt.Errorf("%s: %w", extraValueName[which], err)
	}
	return n, nil
}

func (e *encoder) encodeTTL() (err error) {
	if v := e.extras[ttlValue]; v.Form == codec.Absent || bigint.IsNull(v) {
		e.change.ttl = e.ttl.Milliseconds()
		return nil
	}
	if e.change.ttl, err = e.number(ttlValue, &bigint); err == nil && e.change.ttl <= 0 {
		return errors.New("ttl: it must be at least 1 millisecond")
	}
	// The server adds the TTL to the stamp, and an overflow would expire the cell at once.
	e.change.ttl = min(e.change.ttl, 1<<62)
	return err
}
