package prometheus

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/fields"
)

func init() {
	service.MustRegisterMetricsExporter("prometheus", spec(),
		func(conf *service.ParsedConfig, log *service.Logger) (service.MetricsExporter, error) {
			return newExporter(conf, log)
		})
}

type exporter struct {
	log        *service.Logger
	registry   *prometheus.Registry
	histograms bool
	buckets    []float64
	objectives map[float64]float64
	file       string
	pusher     *pusher // nil without push_url

	mu       sync.Mutex // guards families
	families map[string]family
}

func newExporter(conf *service.ParsedConfig, log *service.Logger) (*exporter, error) {
	f := fields.NewReader(conf)
	e := &exporter{
		log:        log,
		registry:   prometheus.NewRegistry(),
		histograms: f.Bool(fieldHistograms),
		objectives: readObjectives(f),
		file:       f.String(fieldFile),
		buckets:    slices.Compact(slices.Sorted(slices.Values(f.Floats(fieldBuckets)))), // The client panics unless they rise.
		families:   map[string]family{},
	}
	if f.Bool(fieldProcessMetrics) {
		e.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	if f.Bool(fieldGoMetrics) {
		e.registry.MustRegister(collectors.NewGoCollector())
	}
	e.pusher = startPusher(f, e.registry, log)
	return e, f.Err()
}

func readObjectives(f *fields.Reader) map[float64]float64 {
	objectives := map[float64]float64{}
	for _, item := range f.Objects(fieldObjectives) {
		quantile, margin := item.Float(fieldQuantile), item.Float(fieldError)
		if min(quantile, margin) < 0 || max(quantile, margin) > 1 {
			item.Failf(nil, "quantile and error must lie between 0 and 1")
		}
		objectives[quantile] = margin
	}
	return objectives
}

// HandlerFunc is what Benthos serves at /metrics and /stats.
func (e *exporter) HandlerFunc() http.HandlerFunc {
	return promhttp.HandlerFor(e.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP
}

func (e *exporter) Close(ctx context.Context) error {
	var err error
	if e.file != "" {
		err = prometheus.WriteToTextfile(e.file, e.registry)
	}
	if e.pusher != nil {
		err = errors.Join(err, e.pusher.close(ctx))
	}
	return err
}
