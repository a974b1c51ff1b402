package hbaseinput

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/sync/semaphore"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/memory"
	"github.com/connect/connect/internal/wait"
	"github.com/connect/connect/resources"
)

const (
	pageRows         = 2000
	pageBytes        = 512 << 10
	progressInterval = 10 * time.Second
	loggedMisfits    = 10
)

// A page is the rows of one batch.
type page struct {
	bodies []byte
	rows   []pageRow
}

type pageRow struct {
	end   int
	stamp int64
	err   error
}

// An input scans in the background from Connect until Close, which waits for it.
type input struct {
	*settings
	table      *hbase.Table
	release    func()
	log        *service.Logger
	scanned    *service.MetricCounter
	noMetadata bool

	source    *delivery.Source
	backlog   *delivery.Backlog
	partition *delivery.Partition
	budget    int64
	room      *semaphore.Weighted // held by the pages that are not acknowledged
	ended     chan struct{}       // closed once every page is acknowledged, or the scan has failed

	rows, misfits atomic.Int64
	life          context.Context
	end           context.CancelFunc
	work          sync.WaitGroup
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	s, err := parseSettings(conf)
	if err != nil {
		return nil, err
	}
	client, release, err := resources.Acquire(conf, res)
	if err != nil {
		return nil, err
	}
	source := delivery.NewSource(conf, res)
	source.BeginJob("its scan of table " + string(s.table))
	in := &input{
		settings:   s,
		table:      client.Table(s.table),
		release:    release,
		log:        res.Logger(),
		scanned:    res.Metrics().NewCounter("hbase_rows_scanned"),
		noMetadata: source.Advice().NoMetadata,
		source:     source,
		// One page waits, and room bounds those that are out.
		backlog: delivery.NewBacklog(source, delivery.BacklogOptions{MaxCost: 1, Flagger: delivery.NewFlagger(conf, res, false)}),
		budget:  int64(memory.Budget() / 2),
		ended:   make(chan struct{}),
	}
	in.partition = in.backlog.Begin(string(s.table))
	in.room = semaphore.NewWeighted(in.budget)
	in.life, in.end = context.WithCancel(context.Background())
	return in, nil
}

func (in *input) Connect(ctx context.Context) error {
	if err := in.table.Await(ctx, in.families, hbase.Forever); err != nil {
		return err
	}
	in.work.Go(func() {
		defer close(in.ended)
		in.backlog.End(in.scanAll(in.life))
	})
	in.work.Go(in.logProgress)
	return nil
}

func (in *input) scanAll(ctx context.Context) (err error) {
	start := time.Now()
	if in.scan.Limit > 0 {
		err = in.scanPiece(ctx, in.scan)
	} else {
		err = in.table.ScanInParallel(ctx, in.scan, in.parallelism, hbase.Forever, in.scanPiece)
	}
	if errors.Is(err, delivery.ErrHalted) {
		return nil // The backlog knows why.
	} else if err != nil {
		return fmt.Errorf("the scan of table %s stopped short: %w", in.table.Name(), err)
	}
	if err := in.room.Acquire(ctx, in.budget); err != nil {
		return err
	}
	in.log.Infof("Scanned %d rows of table %s in %s", in.rows.Load(), in.table.Name(), time.Since(start).Round(time.Millisecond))
	if n := in.misfits.Load(); n > 0 {
		in.log.Errorf("%d of them did not fit the schema", n)
	}
	return nil
}

func (in *input) logProgress() {
	for {
		select {
		case <-time.After(progressInterval):
			in.log.Infof("Scanned %d rows of table %s so far", in.rows.Load(), in.table.Name())
		case <-in.ended:
			return
		}
	}
}

func (in *input) scanPiece(ctx context.Context, piece hbase.Scan) error {
	p := &page{}
	err := in.table.Scan(ctx, piece, hbase.Forever, func(row hbase.Row) error {
		if in.add(p, row); len(p.rows) < pageRows && len(p.bodies) < pageBytes {
			return nil
		}
		full := p
		p = &page{bodies: make([]byte, 0, min(len(full.bodies), pageBytes)*17/16), rows: make([]pageRow, 0, len(full.rows))}
		return in.offer(ctx, full)
	})
	if err != nil || len(p.rows) == 0 {
		return err
	}
	return in.offer(ctx, p)
}

func (in *input) add(p *page, row hbase.Row) {
	var r pageRow
	if p.bodies, r.stamp, r.err = in.renderer.Append(p.bodies, row); r.err != nil {
		key := hbase.FormatKey(row.Key)
		r.err = fmt.Errorf("table %s: %w", in.table.Name(), r.err)
		p.bodies, _ = jsontext.AppendQuote(append(p.bodies, `{"row_key":`...), key)
		p.bodies = append(p.bodies, '}')
		if in.misfits.Add(1) <= loggedMisfits {
			in.log.Errorf("Row %.200s does not fit the schema: %v", key, r.err)
		}
	}
	r.end = len(p.bodies)
	p.rows = append(p.rows, r)
}

func (in *input) cost(p *page) int64 {
	return min(int64(len(p.bodies)+len(p.rows)*memory.MessageOverhead), in.budget)
}

func (in *input) offer(ctx context.Context, p *page) error {
	if err := in.room.Acquire(ctx, in.cost(p)); err != nil {
		return err
	}
	in.rows.Add(int64(len(p.rows)))
	in.scanned.Incr(int64(len(p.rows)))
	cost := in.cost(p)
	err := in.backlog.Write(ctx, in.partition, in.messages(p), func(context.Context, error) error {
		in.room.Release(cost)
		return nil
	})
	if err != nil {
		in.room.Release(cost)
	}
	return err
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	return in.backlog.Read(ctx)
}

func (in *input) messages(p *page) service.MessageBatch {
	batch, start := make(service.MessageBatch, len(p.rows)), 0
	for i, row := range p.rows {
		batch[i], start = service.NewMessage(p.bodies[start:row.end:row.end]), row.end
		if !in.noMetadata {
			batch[i].MetaSetMut(metadataTimestamp, row.stamp)
		}
		if row.err != nil {
			batch[i].SetError(row.err)
		}
	}
	return batch
}

func (in *input) Close(ctx context.Context) error {
	defer in.release()
	in.end()
	in.source.Close()
	return wait.Group(ctx, &in.work)
}
