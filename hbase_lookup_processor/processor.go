package hbaselookup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/schema"
	"github.com/connect/connect/internal/wait"
	"github.com/connect/connect/resources"
)

// outputChunk is how much memory is taken at a time for the bodies of joined messages.
const outputChunk = 256 << 10

// A result is what one key found: a row as JSON, nil for a miss, or an error.
type result struct {
	row []byte
	err error
}

// A finder looks up keys. It is safe for concurrent use.
type finder interface {
	// find sets the result of each wanted key. It may reorder wanted.
	find(ctx context.Context, keys *keyList, wanted []int32, results []result)
}

// A keyList holds one row key for each message, end to end.
type keyList struct {
	bytes []byte
	ends  []uint32
}

func (k *keyList) at(i int32) []byte {
	if i == 0 {
		return k.bytes[:k.ends[0]]
	}
	return k.bytes[k.ends[i-1]:k.ends[i]]
}

// A processor is shared by all pipeline threads, and each of them closes it.
type processor struct {
	*settings
	finder  finder
	splicer codec.Splicer
	readers sync.Pool // of *schema.Reader
	failed  *service.MetricCounter
	missErr error
	flagger *delivery.Flagger
	unused  *schema.UnusedFields // the key's parts

	opened  chan struct{} // closed once the table has been checked
	end     context.CancelFunc
	work    sync.WaitGroup // the check, and then the cache's upkeep
	release func()
}

func newProcessor(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
	s, err := parseSettings(conf)
	if err != nil {
		return nil, err
	}
	client, release, err := resources.Acquire(conf, res)
	if err != nil {
		return nil, err
	}
	p := &processor{
		settings: s, splicer: codec.NewSplicer(s.target), opened: make(chan struct{}), release: release,
		failed: res.Metrics().NewCounter("hbase_lookups_failed"), missErr: fmt.Errorf("table %s has no row for the message's key", s.table),
	}
	p.failed.Incr(0)
	p.flagger = delivery.NewFlagger(conf, res, s.target == nil)
	var uses []string
	for _, source := range s.schema.KeySources {
		uses = append(uses, fmt.Sprintf("%s, for the row key of table %s", source, s.table))
	}
	p.unused = schema.NewUnusedFields(uses, res.Logger())
	sources := s.schema.KeySources
	if s.target != nil {
		sources = append(slices.Clip(sources), schema.Source{Field: s.target})
	}
	p.readers.New = func() any { return schema.NewReader(sources) }

	table := &tableReader{settings: s, table: client.Table(s.table), families: schema.Projection(s.schema.Columns)}
	keepUp := func(context.Context) {}
	switch {
	case s.cache.full:
		cache := newFullCache(table, res)
		p.finder, keepUp = cache, cache.run
	case s.cache.partial:
		cache := newPartialCache(table, res.Metrics())
		p.finder, keepUp = cache, cache.run
	default:
		p.finder = table
	}
	life, end := context.WithCancel(context.Background())
	p.end = end
	p.work.Go(func() {
		// This names a wrong table or family before the first message. If it gives up, the lookups will say why.
		_ = table.table.Await(life, s.schema.FamilyNames(), s.maxRetries)
		close(p.opened)
		keepUp(life)
	})
	return p, nil
}

// A job is one batch on its way through.
type job struct {
	messages service.MessageBatch
	keys     keyList
	slots    []codec.Slot
	results  []result
	present  []bool // by key part: whether any message had it
	passes   []bool // blank or already failed, and so left as it is
}

func (p *processor) ProcessBatch(ctx context.Context, messages service.MessageBatch) ([]service.MessageBatch, error) {
	select {
	case <-p.opened:
	case <-ctx.Done(): // Each key then fails, which halts its partition.
	}
	n := len(messages)
	j := &job{messages: messages, slots: make([]codec.Slot, n), results: make([]result, n), passes: make([]bool, n)}
	p.finder.find(ctx, &j.keys, p.readKeys(j), j.results)
	if joined := p.flagger.Pass(ctx, p.join(j)); len(joined) > 0 {
		return []service.MessageBatch{joined}, nil
	}
	return nil, nil
}

// readKeys returns the messages that have a key.
func (p *processor) readKeys(j *job) (wanted []int32) {
	reader := p.readers.Get().(*schema.Reader) // the pool holds nothing else
	defer p.readers.Put(reader)
	wanted, j.keys.ends = make([]int32, 0, len(j.messages)), make([]uint32, len(j.messages))
	j.keys.bytes = make([]byte, 0, 16*len(j.messages))
	j.present = make([]bool, len(p.schema.KeySources))
	keyless := 0
	for i, msg := range j.messages {
		j.passes[i] = msg.GetError() != nil
		if !j.passes[i] {
			switch err := p.readKey(j, i, reader); {
			case err == nil:
				wanted = append(wanted, int32(i))
			case !errors.Is(err, codec.ErrNoKey):
				j.results[i].err = fmt.Errorf("table %s: %w", p.table, err)
			case !j.passes[i]:
				keyless++
			}
		}
		j.keys.ends[i] = uint32(len(j.keys.bytes))
	}
	p.unused.Observe(j.present, len(wanted)+keyless)
	return wanted
}

func (p *processor) readKey(j *job, i int, reader *schema.Reader) (err error) {
	if p.target != nil {
		j.slots[i], err = reader.ReadForSplice(j.messages[i])
	} else {
		err = reader.Read(j.messages[i])
	}
	if err != nil {
		return err
	}
	for part := range j.present {
		value := &reader.Values[part]
		j.present[part] = j.present[part] || value.Form != codec.Absent
		if value.Form == codec.Tree {
			return fmt.Errorf("row key: %s is an array or an object, which names no one row", p.schema.KeySources[part])
		}
	}
	j.keys.bytes, err = p.schema.Key.Append(j.keys.bytes, reader.Values)
	j.passes[i] = reader.Blank && (p.target != nil || err != nil)
	if j.passes[i] {
		return codec.ErrNoKey
	}
	return err
}

func (p *processor) join(j *job) service.MessageBatch {
	joined := make(service.MessageBatch, 0, len(j.messages))
	var chunk []byte
	failures := 0
	for i, msg := range j.messages {
		switch r := j.results[i]; {
		case j.passes[i]:
		case r.err != nil:
			p.flagger.Fail(msg, r.err)
			failures++
		case r.row == nil && p.onMissing == missingDrop:
			continue
		case r.row == nil && p.onMissing == missingError:
			p.flagger.Fail(msg, p.missErr)
		case p.target == nil:
			msg.SetBytes(orNull(r.row))
		case schema.NeedsTree(msg):
			if err := schema.SetInTree(msg, p.target, orNull(r.row)); err != nil {
				p.flagger.Fail(msg, err)
			}
		default:
			doc, _ := msg.AsBytes()
			if need := len(doc) + len(r.row) + p.splicer.Overhead(); cap(chunk)-len(chunk) < need {
				chunk = make([]byte, 0, max(need, min(need*(len(j.messages)-i), outputChunk)))
			}
			start := len(chunk)
			chunk = p.splicer.Append(chunk, doc, j.slots[i], orNull(r.row))
			msg.SetBytes(chunk[start:len(chunk):len(chunk)])
		}
		joined = append(joined, msg)
	}
	if failures > 0 {
		p.failed.Incr(int64(failures))
	}
	return joined
}

var null = slices.Clip([]byte("null"))

func orNull(row []byte) []byte {
	if row == nil {
		return null
	}
	return row
}

func (p *processor) Close(ctx context.Context) error {
	defer p.release()
	p.end()
	p.unused.Warn()
	return wait.Group(ctx, &p.work)
}
