package cli

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.uber.org/zap"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli/otlp"
)

// lastSpans is how long a process waits at its end for the collector.
const lastSpans = 2 * time.Second

// WantsTracing reads the standard variables, but is off unless they ask for it.
func WantsTracing() bool {
	exporters := strings.FieldsFunc(strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER")), func(r rune) bool { return r == ',' || r == ' ' })
	endpoint := otlp.Environment(os.Getenv).Setting("ENDPOINT")
	return !strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") && (slices.Contains(exporters, "otlp") || len(exporters) == 0 && endpoint != "")
}

// traced runs act with a.tracer set, if tracing is wanted, and then sends the last spans.
func (a *App) traced(ctx context.Context, act func() error) error {
	if !WantsTracing() {
		return act()
	}
	if strings.EqualFold(otlp.Environment(os.Getenv).Setting("PROTOCOL"), "grpc") {
		a.Log.Warn("tracing is off: ticklane sends OTLP over HTTP, not gRPC")
		return act()
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { a.Log.Warn("cannot export traces", zap.Error(err)) }))
	client, err := otlp.NewClient(os.Getenv)
	if err != nil {
		a.Log.Warn("a setting of tracing is wrong", zap.Error(err))
	}
	exporter, err := otlptrace.New(ctx, client)
	if err != nil {
		return err
	}
	// The variables may give another name.
	service, _ := resource.Merge(resource.NewSchemaless(attribute.String("service.name", "ticklane")), resource.Environment()) // neither has a schema
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	a.Tracer = provider.Tracer("ticklane")
	err = act()

	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSpans)
	defer cancel()
	if err := provider.Shutdown(closing); err != nil {
		otel.Handle(err)
	}
	return err
}
