package hbaselookup

import (
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

type cacheMetrics struct {
	hits, misses, loads, evictions *service.MetricCounter
	loadLatency                    *service.MetricTimer
	rows, bytes                    *service.MetricGauge
}

func newCacheMetrics(m *service.Metrics) cacheMetrics {
	return cacheMetrics{
		hits:        m.NewCounter("hbase_cache_hits"),
		misses:      m.NewCounter("hbase_cache_misses"),
		loads:       m.NewCounter("hbase_cache_loads"),
		evictions:   m.NewCounter("hbase_cache_evictions"),
		loadLatency: m.NewTimer("hbase_cache_load_latency_ns"),
		rows:        m.NewGauge("hbase_cache_rows"),
		bytes:       m.NewGauge("hbase_cache_bytes"),
	}
}

func (m cacheMetrics) loaded(rows int, took time.Duration) {
	m.loads.Incr(int64(rows))
	m.loadLatency.Timing(took.Nanoseconds())
}

func (m cacheMetrics) holds(rows, bytes int) {
	m.rows.Set(int64(rows))
	m.bytes.Set(int64(bytes))
}
