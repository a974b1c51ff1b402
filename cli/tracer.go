package cli

import (
	"context"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure" // registers its `none` first, so that ours wins
	"github.com/redpanda-data/benthos/v4/public/service"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// Benthos starts a span for every message in every component, even with no tracer, and its own `none` gives each a new
// context. This one allocates nothing.
func init() {
	spec := service.NewConfigSpec().Stable().Summary("Records no traces.").Field(service.NewObjectField("").Default(map[string]any{}))
	service.MustRegisterOtelTracerProvider("none", spec, func(*service.ParsedConfig) (trace.TracerProvider, error) {
		return silentProvider{}, nil
	})
}

type silentProvider struct{ noop.TracerProvider }

func (silentProvider) Tracer(string, ...trace.TracerOption) trace.Tracer { return tracer }

type silentTracer struct{ noop.Tracer }

var (
	tracer     trace.Tracer = silentTracer{}
	silentSpan trace.Span   = noop.Span{}
)

func (silentTracer) Start(ctx context.Context, _ string, _ ...trace.SpanStartOption) (context.Context, trace.Span) {
	return ctx, silentSpan
}
