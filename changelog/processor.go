package changelog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/plan"
)

func init() {
	plan.Declare(plan.Processor, "changelog", spec(), plan.Always(plan.Halts|plan.Multiplies|plan.Moves|plan.ReadsKey))
	service.MustRegisterBatchProcessor("changelog", spec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
			return newProcessor(conf, res)
		})
}

// A processor is safe for concurrent calls, each of which borrows a worker.
//
//  1. One batch gives one batch, in order, so that a partition's changes stay together.
//  2. A message gives all of its rows, or itself with an error.
type processor struct {
	workers sync.Pool
	flagger *delivery.Flagger
}

func newProcessor(conf *service.ParsedConfig, res *service.Resources) (*processor, error) {
	s, err := parseSettings(conf)
	if err != nil {
		return nil, err
	}
	return &processor{
		workers: sync.Pool{New: func() any { return &worker{settings: s} }},
		flagger: delivery.NewFlagger(conf, res, false),
	}, nil
}

func (p *processor) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	w := p.workers.Get().(*worker)
	defer p.workers.Put(w)
	out := make(service.MessageBatch, 0, len(batch))
	for _, msg := range batch {
		if msg.GetError() != nil {
			out = append(out, msg)
		} else if err := w.convert(msg); err != nil {
			p.flagger.Fail(msg, fmt.Errorf("changelog: %w", err))
			out = append(out, msg)
		} else {
			out = w.appendMessages(out)
		}
	}
	out = p.flagger.Pass(ctx, out)
	if len(out) == 0 {
		return nil, nil
	}
	return []service.MessageBatch{out}, nil
}

func (*processor) Close(context.Context) error { return nil }

// A worker holds the message in hand, and memory that the next one reuses.
type worker struct {
	*settings

	msg   *service.Message
	event event
	rows  []row

	scanner, keyScanner scanner
	schemas             schemaCache
	scratch             []byte
	database, table     nameCache
}

// convert leaves a message's rows in w.rows.
func (w *worker) convert(msg *service.Message) error {
	w.msg, w.rows = msg, w.rows[:0]
	w.event = event{changes: w.event.changes[:0], key: w.event.key[:0]}
	e := &w.event
	readErr := w.readMessage(e)
	switch {
	case excludes(w.databases, e.database) || excludes(w.tables, e.table):
		return nil
	case readErr != nil:
		return readErr
	case e.truncate && !w.skipTruncate:
		return fmt.Errorf("table %q was truncated, and its rows cannot be deleted from here: empty the target, "+
			"then set on_truncate to skip", e.table)
	case len(e.changes) > 0 && (w.databases != nil && e.database == nil || w.tables != nil && e.table == nil):
		return errors.New("the message does not name its database and table: remove database_include and table_include")
	}
	for _, c := range e.changes {
		if err := w.addRows(e, c); err != nil {
			return err
		}
	}
	return nil
}

func excludes(pattern *regexp.Regexp, name []byte) bool {
	return pattern != nil && name != nil && !pattern.Match(name)
}

func (w *worker) readMessage(e *event) error {
	data, err := w.msg.AsBytes()
	if err != nil {
		return err
	}
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if len(data) == 0 {
		if tombstone, _ := w.msg.MetaGet(delivery.MetadataTombstone); tombstone == "false" && w.tombstones == tombstonesDelete {
			return errors.New("the record's value is empty, which is neither a row nor a tombstone")
		}
		return w.readTombstone(e)
	}
	var root value
	switch root, e.schema, err = w.unwrap(&w.scanner, data); {
	case err != nil:
		return err
	case root.isNull():
		return w.readTombstone(e)
	case !root.isObject():
		return errors.New("the message is not a JSON object")
	}
	return w.read(w, root, e)
}

// Metadata values are interfaces, so these are boxed once.
var operationNames = [...]any{opInsert: "+I", opUpdate: "+U", opDelete: "-D"}

func (w *worker) appendMessages(out service.MessageBatch) service.MessageBatch {
	for _, r := range w.rows {
		msg := w.msg.Copy()
		msg.SetBytes(r.json)
		msg.MetaSetMut(delivery.MetadataOperation, operationNames[r.op])
		if w.event.millis != 0 {
			msg.MetaSetMut("changelog_ts", w.event.millis)
		}
		w.database.set(msg, "changelog_database", w.event.database)
		w.table.set(msg, "changelog_table", w.event.table)
		out = append(out, msg)
	}
	return out
}

// A nameCache saves allocating a name that the previous message had too.
type nameCache struct{ last any }

func (c *nameCache) set(msg *service.Message, key string, name []byte) {
	if len(name) == 0 {
		return
	}
	if last, _ := c.last.(string); last != string(name) {
		c.last = string(name)
	}
	msg.MetaSetMut(key, c.last)
}

func lower(v value) string { return strings.ToLower(string(v.text())) }
