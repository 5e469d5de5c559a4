// Package tracing carries an OpenTelemetry trace from a publisher to the
// handler, in a record's headers traceparent and tracestate (W3C Trace
// Context). On a plain entry, any client can set the field header.traceparent.
//
// It is apart from package shard so that a program without tracing neither
// links nor pays for it.
package tracing

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/ticklane/ticklane/shard"
)

var w3c propagation.TraceContext

// Headers returns the options that put ctx's span on a record that is published
// or emitted. Without a span there are none.
func Headers(ctx context.Context) (opts []shard.RecordOption) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return nil
	}
	headers := propagation.MapCarrier{}
	w3c.Inject(ctx, headers)
	for _, name := range w3c.Fields() { // in a fixed order
		if value := headers[name]; value != "" {
			opts = append(opts, shard.WithHeader(name, value))
		}
	}
	return opts
}

// Handler returns a handler that runs next in a span of this name, as a child
// of the publisher's. Each attempt is a span. A record that carries no trace
// starts none. With a nil tracer it returns next itself.
func Handler[S any](tracer trace.Tracer, name string, next shard.Handler[S]) shard.Handler[S] {
	if tracer == nil {
		return next
	}
	return func(ctx context.Context, r *shard.Record, state *S) error {
		parent := r.Header("traceparent")
		if parent == "" {
			return next(ctx, r, state)
		}
		ctx = w3c.Extract(ctx, propagation.MapCarrier{"traceparent": parent, "tracestate": r.Header("tracestate")})
		ctx, span := tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
			attribute.String("messaging.system", "ticklane"),
			attribute.String("messaging.message.id", r.ID().String()),
			attribute.String("ticklane.key", text(r.Key())),
			attribute.Int("ticklane.attempt", r.Attempt()),
		))
		defer span.End()
		err := next(ctx, r, state)
		if err != nil {
			span.SetStatus(codes.Error, text(err.Error()))
		}
		return err
	}
}

// text keeps one binary key from spoiling a whole batch of spans: OTLP needs UTF-8.
func text(s string) string { return strings.ToValidUTF8(s, "\ufffd") }
