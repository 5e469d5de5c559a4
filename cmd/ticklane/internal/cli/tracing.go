package cli

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/stdr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.uber.org/zap"
)

// lastSpans is how long a process waits at its end for the collector.
const lastSpans = 2 * time.Second

// WantsTracing reads the standard variables, but is off unless they ask for it.
func WantsTracing() bool {
	exporters := strings.FieldsFunc(strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER")), func(r rune) bool { return r == ',' || r == ' ' })
	endpoint := otlpSetting("ENDPOINT")
	return !strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") && (slices.Contains(exporters, "otlp") || len(exporters) == 0 && endpoint != "")
}

// otlpSetting returns a variable of the exporter. That for traces comes before the general one.
func otlpSetting(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

func exporterOptions() []otlptracehttp.Option {
	opts := []otlptracehttp.Option{otlptracehttp.WithProxy(stayOnHost)}
	// The default of the specification, and of a collector, is http://localhost:4318. That of the exporter is https.
	if cmp.Or(otlpSetting("ENDPOINT"), otlpSetting("INSECURE"), otlpSetting("CERTIFICATE"), otlpSetting("CLIENT_CERTIFICATE")) == "" {
		opts = append(opts, otlptracehttp.WithInsecure())
	}
	return opts
}

// stayOnHost refuses a redirect that would take the headers elsewhere. It does so in choosing a proxy,
// because an exporter that is given a client with CheckRedirect ignores the variables for TLS.
func stayOnHost(req *http.Request) (*url.URL, error) {
	if redirect := req.Response; redirect != nil {
		if from := redirect.Request.URL; from.Scheme != req.URL.Scheme || from.Host != req.URL.Host {
			return nil, errors.New("the collector redirects to another address")
		}
	}
	return http.ProxyFromEnvironment(req)
}

// logExportError leaves out the body of a collector's refusal, which may repeat a header.
func (a *App) logExportError(err error) {
	reason, _, _ := strings.Cut(err.Error(), "body: ")
	a.Log.Warn("cannot export traces", zap.String("error", strings.TrimRight(reason, ": (")))
}

// traced runs act with a.Tracer set, if tracing is wanted, and then sends the last spans.
func (a *App) traced(ctx context.Context, act func() error) error {
	if !WantsTracing() {
		return act()
	}
	if strings.EqualFold(otlpSetting("PROTOCOL"), "grpc") {
		a.Log.Warn("tracing is off: ticklane sends OTLP over HTTP, not gRPC")
		return act()
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(a.logExportError))
	warnings, _ := zap.NewStdLogAt(a.Log, zap.WarnLevel) // the level is valid
	otel.SetLogger(stdr.New(warnings))                   // which is told of the variables that are ignored
	exporter, err := otlptracehttp.New(ctx, exporterOptions()...)
	if err != nil {
		a.Log.Warn("tracing is off", zap.Error(err))
		return act()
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
