package dagger

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const (
	exportInterval = 100 * time.Millisecond
	exportTimeout  = 5 * time.Second
)

// A tracer makes spans below the caller's, which is all that Dagger's UI shows.
// With no caller they go nowhere, and only tell one command's log from another's.
type tracer struct {
	caller   trace.SpanContext
	provider *sdk.TracerProvider
}

func newTracer(ctx context.Context, session Session) (tracer, error) {
	carried := propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{"traceparent": session.TraceParent})
	caller := trace.SpanContextFromContext(carried)
	options := []sdk.TracerProviderOption{
		sdk.WithSampler(sdk.AlwaysSample()),
		sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", "gdrstack"))),
	}
	if caller.IsValid() && session.TracesURL != "" {
		exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(session.TracesURL),
			otlptracehttp.WithTimeout(exportTimeout), otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: false}))
		if err != nil {
			return tracer{}, err
		}
		batches := sdk.NewBatchSpanProcessor(quietExporter{exporter}, sdk.WithBatchTimeout(exportInterval))
		options = append(options, sdk.WithSpanProcessor(announcer{batches}))
	}
	return tracer{caller: caller, provider: sdk.NewTracerProvider(options...)}, nil
}

// underCaller replaces any span of ctx, since Dagger would never hear of that one.
func (t tracer) underCaller(ctx context.Context) context.Context {
	return trace.ContextWithSpanContext(ctx, t.caller)
}

// start opens a span below that of ctx. The work's error is given to end.
func (t tracer) start(ctx context.Context, name string) (_ context.Context, end func(error)) {
	ctx, span := t.provider.Tracer("gdrstack").Start(ctx, name)
	return ctx, func(err error) {
		if err != nil {
			span.SetStatus(codes.Error, err.Error())
		}
		span.End()
	}
}

// flush sends the last spans, if Dagger still takes them.
func (t tracer) flush() {
	ctx, cancel := context.WithTimeout(context.Background(), exportTimeout)
	defer cancel()
	_ = t.provider.Shutdown(ctx)
}

// An announcer also sends a span when it starts. Dagger shows one with no end as running.
type announcer struct{ sdk.SpanProcessor }

func (a announcer) OnStart(_ context.Context, span sdk.ReadWriteSpan) { a.OnEnd(span) }

// A quietExporter drops errors, which the library would print. A lost span harms no build.
type quietExporter struct{ sdk.SpanExporter }

func (q quietExporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	_ = q.SpanExporter.ExportSpans(ctx, spans)
	return nil
}
