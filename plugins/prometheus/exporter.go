package prometheus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redpanda-data/benthos/v4/public/service"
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
	histograms, histogramsErr := conf.FieldBool(fieldHistograms)
	buckets, bucketsErr := conf.FieldFloatList(fieldBuckets)
	objectives, objectivesErr := parseObjectives(conf)
	process, processErr := conf.FieldBool(fieldProcessMetrics)
	runtime, runtimeErr := conf.FieldBool(fieldGoMetrics)
	file, fileErr := conf.FieldString(fieldFile)
	if err := errors.Join(histogramsErr, bucketsErr, objectivesErr, processErr, runtimeErr, fileErr); err != nil {
		return nil, err
	}
	e := &exporter{
		log: log, registry: prometheus.NewRegistry(), histograms: histograms, objectives: objectives, file: file,
		buckets:  slices.Compact(slices.Sorted(slices.Values(buckets))), // The client panics unless they rise.
		families: map[string]family{},
	}
	if process {
		e.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	if runtime {
		e.registry.MustRegister(collectors.NewGoCollector())
	}
	var err error
	e.pusher, err = startPusher(conf, e.registry, log)
	return e, err
}

func parseObjectives(conf *service.ParsedConfig) (map[float64]float64, error) {
	items, err := conf.FieldObjectList(fieldObjectives)
	if err != nil {
		return nil, err
	}
	objectives := map[float64]float64{}
	for _, item := range items {
		quantile, quantileErr := item.FieldFloat(fieldQuantile)
		margin, marginErr := item.FieldFloat(fieldError)
		if err := errors.Join(quantileErr, marginErr); err != nil {
			return nil, err
		}
		if math.Min(quantile, margin) < 0 || math.Max(quantile, margin) > 1 {
			return nil, fmt.Errorf("%s: quantile and error must lie between 0 and 1", fieldObjectives)
		}
		objectives[quantile] = margin
	}
	return objectives, nil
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
