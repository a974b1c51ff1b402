package change

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/schema"
)

// maxChangeBytes keeps one message's cells within what a server takes in one request.
const maxChangeBytes = 200 << 20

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
	extraValueName = [extraValues]string{"timestamp", "ttl", "position.source", "position.sequence"}
)

// An Encoder turns messages into changes. It is not safe for concurrent use.
type Encoder struct {
	*Rules
	maxCellBytes int
	reader       *schema.Reader
	members      *codec.Extractor // walks the object of a dynamic column

	// These alias the reader's values.
	columnValues, keyValues, extras []codec.Value

	named *delivery.Partition // the last that sourceName worked on
	name  string

	batch       *Batch
	change      Change
	latestStamp int64  // the last that MaxAhead allows
	present     []bool // by column: whether any message of the batch had its field
}

// NewEncoder takes the size of the largest cell that the server accepts.
func NewEncoder(s *Rules, maxCellBytes int) *Encoder {
	var sources []schema.Source
	for i := range s.Schema.Columns {
		sources = append(sources, s.Schema.Columns[i].Source)
	}
	extras := [extraValues]schema.Source{stampValue: s.Stamp, ttlValue: s.TTLSource}
	if s.Position != nil {
		extras[sourceValue], extras[sequenceValue] = s.Position.Source, s.Position.Sequence
	}
	e := &Encoder{
		Rules: s, maxCellBytes: maxCellBytes, members: codec.NewExtractor(nil), present: make([]bool, len(sources)),
		reader: schema.NewReader(slices.Concat(sources, s.Schema.KeySources, extras[:])),
	}
	values, firstExtra := e.reader.Values, len(e.reader.Values)-extraValues
	e.columnValues, e.keyValues, e.extras = values[:len(sources)], values[len(sources):firstExtra], values[firstExtra:]
	return e
}

// Encode validates every message, so that a bad one is never merged with a good one.
func (e *Encoder) Encode(received *delivery.Batch) *Batch {
	b := newBatch(received)
	count := len(b.Messages)
	if e.Position != nil {
		b.Marks = append(b.Marks, make([]Mark, count)...)
	}
	e.batch = b
	e.latestStamp = time.Now().Add(e.MaxAhead).UnixMilli()
	clear(e.present)
	sample := min(16, count/2)
	for i, msg := range b.Messages {
		arenaStart := len(b.arena)
		cellStart := len(b.cells)
		e.change = Change{Message: int32(i)}
		switch changed, err := e.encodeMessage(msg); {
		case err != nil:
			b.arena = b.arena[:arenaStart]
			b.cells = b.cells[:cellStart]
			b.invalid = append(b.invalid, invalidMessage{i, fmt.Errorf("table %s: %w", e.Tables[e.change.table], err)})
		case changed:
			b.Changes = append(b.Changes, e.change)
		}
		b.Bytes += sizeOf(msg, len(b.arena)-arenaStart)
		if i+1 == sample { // the rest are likely of the same size
			rest := count - sample
			b.arena = reserve(b.arena, min(len(b.arena)*rest/sample, 32<<20))
			b.cells = reserve(b.cells, min(len(b.cells)*rest/sample, 2<<20))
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

func (e *Encoder) encodeMessage(msg *service.Message) (changed bool, err error) {
	if err := msg.GetError(); err != nil {
		return false, fmt.Errorf("a processor failed: %w", err)
	}
	op, err := e.operationOf(msg)
	switch {
	case err != nil:
		return false, err
	case e.Position != nil && op != opUpsert:
		return false, errors.New("totals cannot be exact under an update or a delete, which would have to take back an earlier message")
	case op == opRetract:
		return false, nil
	}
	if err := e.reader.Read(msg); err != nil {
		return false, e.nameSource(err)
	}
	if e.reader.Blank && op != opDelete {
		if tombstone, _ := msg.MetaGet(delivery.MetadataTombstone); tombstone == "true" {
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
		e.change.size = uint32(len(e.Schema.Columns)) * (hbase.CellOverhead + 16 + e.change.key.end - e.change.key.start)
		return true, nil
	}
	if err := e.encodeTTL(); err != nil {
		return false, err
	}
	if err := e.encodeCells(); err != nil {
		return false, err
	}
	if e.Position != nil {
		return true, e.encodeMark()
	}
	return e.change.cells.end > e.change.cells.start, nil
}

// Present says, by column, whether any message of the last batch had its field.
func (e *Encoder) Present() []bool { return e.present }

func (e *Encoder) nameSource(err error) error {
	failed, ok := errors.AsType[*schema.SourceError](err)
	switch {
	case !ok:
		return err
	case failed.Source < len(e.columnValues):
		return fmt.Errorf("column %s: %w", &e.Schema.Columns[failed.Source], err)
	case failed.Source < len(e.columnValues)+len(e.keyValues):
		return fmt.Errorf("row key: %w", err)
	default:
		return fmt.Errorf("%s: %w", extraValueName[failed.Source-len(e.columnValues)-len(e.keyValues)], err)
	}
}

func (e *Encoder) operationOf(msg *service.Message) (Operation, error) {
	if e.Operation != nil {
		word, err := e.Operation.TryString(msg)
		if err != nil {
			return 0, fmt.Errorf("operation: %w", schema.WithoutValues(err))
		}
		return ParseOperation(word)
	}
	if word, found := msg.MetaGet(delivery.MetadataOperation); found {
		return ParseOperation(word)
	}
	return opUpsert, nil
}

// encodeAddress finds the table, the row and the stamp.
func (e *Encoder) encodeAddress(msg *service.Message) (err error) {
	if e.Table != nil {
		text, err := e.Table.TryString(msg)
		if err != nil {
			return fmt.Errorf("table: %w", schema.WithoutValues(err))
		}
		i := slices.Index(e.Tables, hbase.TableName(strings.TrimPrefix(text, "default:")))
		if i < 0 {
			return fmt.Errorf("the message names table %.100q, which `tables` does not list", text)
		}
		e.change.table = uint16(i)
	}
	b, start := e.batch, len(e.batch.arena)
	if b.arena, err = e.Schema.Key.Append(b.arena, e.keyValues); errors.Is(err, codec.ErrNoKey) {
		return fmt.Errorf("%w; it comes from %v", err, e.Schema.KeySources)
	} else if err != nil {
		return err
	}
	e.change.key = span{uint32(start), uint32(len(b.arena))}
	if e.Stamp.IsZero() {
		return nil
	}
	return e.encodeStamp()
}

func (e *Encoder) encodeStamp() (err error) {
	e.change.stamp, err = e.number(stampValue, &e.StampFormat)
	switch {
	case err != nil:
		return err
	case e.change.stamp < 0:
		return errors.New("timestamp: HBase takes none before 1970")
	case e.change.stamp > e.latestStamp && e.MaxAhead != Unlimited:
		return fmt.Errorf("timestamp: it is more than %s ahead of the clock, and would hide every change of its cells "+
			"until then; check `unit`, or raise `timestamp.max_ahead`", e.MaxAhead)
	}
	return nil
}

// number reads one of the extra values, which must be there.
func (e *Encoder) number(which int, format *codec.Format) (int64, error) {
	if v := e.extras[which]; v.Form == codec.Absent || format.IsNull(v) {
		return 0, fmt.Errorf("%s: the value is absent or null", extraValueName[which])
	}
	n, err := format.Int64(e.extras[which])
	if err != nil {
		return 0, fmt.Errorf("%s: %w", extraValueName[which], err)
	}
	return n, nil
}

func (e *Encoder) encodeTTL() (err error) {
	if v := e.extras[ttlValue]; v.Form == codec.Absent || bigint.IsNull(v) {
		e.change.ttl = e.TTL.Milliseconds()
		return nil
	}
	if e.change.ttl, err = e.number(ttlValue, &bigint); err == nil && e.change.ttl <= 0 {
		return errors.New("ttl: it must be at least 1 millisecond")
	}
	// The server adds the TTL to the stamp, and an overflow would expire the cell at once.
	e.change.ttl = min(e.change.ttl, 1<<62)
	return err
}
