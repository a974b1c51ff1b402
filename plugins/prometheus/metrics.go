package prometheus

import (
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/model"
	"github.com/redpanda-data/benthos/v4/public/service"
)

// A family is all the series of one name.
type family struct {
	labels []string
	vector prometheus.Collector
}

// A vector is one of the client's vectors, whose series have the type S.
type vector[S any] interface {
	prometheus.Collector
	GetMetricWithLabelValues(values ...string) (S, error)
}

// register returns a function that finds a metric's series by their label values. Many components ask for one name.
// What Prometheus cannot hold is logged once and goes to the series nowhere, since a metric must not stop a pipeline.
func register[S any](e *exporter, name string, labels []string, fresh vector[S], nowhere S) func([]string) S {
	e.mu.Lock()
	defer e.mu.Unlock()
	var err error
	known, ok := e.families[name]
	if !ok {
		known = family{labels: slices.Clone(labels), vector: fresh}
		if err = e.registry.Register(fresh); err == nil {
			e.families[name] = known
		}
	}
	shared, ok := known.vector.(vector[S])
	if !ok || !slices.Equal(known.labels, labels) {
		err = errors.New("the name is in use with another type or other labels")
	}
	if err != nil {
		e.log.Errorf("Metric %q is not exported: %v", name, err)
		return func([]string) S { return nowhere }
	}
	return func(values []string) S {
		series, err := shared.GetMetricWithLabelValues(values...)
		if err != nil { // A value is not UTF-8.
			return nowhere
		}
		return series
	}
}

func (e *exporter) NewCounterCtor(name string, labels ...string) service.MetricsExporterCounterCtor {
	opts := prometheus.CounterOpts{Name: legalName(name), Help: "A counter."}
	find := register(e, opts.Name, labels, prometheus.NewCounterVec(opts, labels), prometheus.NewCounter(opts))
	return func(values ...string) service.MetricsExporterCounter { return counter{find(values)} }
}

func (e *exporter) NewGaugeCtor(name string, labels ...string) service.MetricsExporterGaugeCtor {
	opts := prometheus.GaugeOpts{Name: legalName(name), Help: "A gauge."}
	find := register(e, opts.Name, labels, prometheus.NewGaugeVec(opts, labels), prometheus.NewGauge(opts))
	return func(values ...string) service.MetricsExporterGauge { return gauge{find(values)} }
}

func (e *exporter) NewTimerCtor(name string, labels ...string) service.MetricsExporterTimerCtor {
	name = legalName(name)
	nowhere := prometheus.Observer(prometheus.ObserverFunc(func(float64) {}))
	if slices.Contains(labels, model.QuantileLabel) || slices.Contains(labels, model.BucketLabel) {
		e.log.Errorf("Metric %q is not exported: a timing cannot have the label quantile or le", name)
		return func(...string) service.MetricsExporterTimer { return timer{nowhere, 1} }
	}
	var fresh vector[prometheus.Observer]
	unit := time.Nanosecond
	if e.histograms {
		opts := prometheus.HistogramOpts{Name: name, Help: "A timing in seconds.", Buckets: e.buckets}
		fresh, unit = prometheus.NewHistogramVec(opts, labels), time.Second
	} else {
		opts := prometheus.SummaryOpts{Name: name, Help: "A timing in nanoseconds.", Objectives: e.objectives}
		fresh = prometheus.NewSummaryVec(opts, labels)
	}
	find := register(e, name, labels, fresh, nowhere)
	return func(values ...string) service.MetricsExporterTimer { return timer{find(values), unit} }
}

func legalName(name string) string { return model.EscapeName(name, model.UnderscoreEscaping) }

type counter struct{ series prometheus.Counter }

func (c counter) Incr(count int64) { c.IncrFloat64(float64(count)) }

func (c counter) IncrFloat64(count float64) {
	if count > 0 { // The client panics if a counter falls.
		c.series.Add(count)
	}
}

type gauge struct{ series prometheus.Gauge }

func (g gauge) Set(value int64)          { g.series.Set(float64(value)) }
func (g gauge) SetFloat64(value float64) { g.series.Set(value) }

type timer struct {
	series prometheus.Observer
	unit   time.Duration
}

func (t timer) Timing(nanoseconds int64) { t.series.Observe(float64(nanoseconds) / float64(t.unit)) }
