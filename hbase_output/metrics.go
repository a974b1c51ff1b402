package hbaseoutput

import (
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/hbase"
)

type metrics struct {
	rows, bytes, merged      *service.MetricCounter
	flushes, flushedMessages *service.MetricCounter
	nacks, deadLetters       *service.MetricCounter
	flushLatency             *service.MetricTimer
	oldestUnacked            *service.MetricGauge
}

func newMetrics(m *service.Metrics) *metrics {
	made := &metrics{
		rows:            m.NewCounter("hbase_rows_written"),
		bytes:           m.NewCounter("hbase_bytes_written"),
		merged:          m.NewCounter("hbase_changes_merged"),
		flushes:         m.NewCounter("hbase_flushes"),
		flushedMessages: m.NewCounter("hbase_flushed_messages"),
		nacks:           m.NewCounter("hbase_nacks"),
		deadLetters:     m.NewCounter("hbase_dead_letters"),
		flushLatency:    m.NewTimer("hbase_flush_latency_ns"),
		oldestUnacked:   m.NewGauge("hbase_oldest_unacked_seconds"),
	}
	// An alert on a counter's increase misses the first one unless it has seen the counter at 0.
	made.nacks.Incr(0)
	made.deadLetters.Incr(0)
	return made
}

func (m *metrics) wrote(rows *change.Rows, result hbase.Written) {
	changes := len(rows.Items)
	for row := range result.Failed {
		changes -= len(rows.At(row))
	}
	written := rows.Len() - len(result.Failed)
	m.rows.Incr(int64(written))
	m.bytes.Incr(result.Bytes)
	m.merged.Incr(int64(changes - written))
}

func (m *metrics) flushed(batches []*change.Batch, took time.Duration) {
	m.flushes.Incr(1)
	m.flushLatency.Timing(took.Nanoseconds())
	for _, b := range batches {
		m.flushedMessages.Incr(int64(len(b.Messages)))
	}
}
