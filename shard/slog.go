package shard

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// WithSlog is [WithLogger] for a logger of package slog. Nil stands for its default.
func WithSlog(log *slog.Logger) TopicOption {
	if log == nil {
		log = slog.Default()
	}
	return WithLogger(zap.New(slogCore{log}))
}

// A slogCore passes zap's entries to slog, whose levels are four times zap's.
type slogCore struct{ log *slog.Logger }

func (c slogCore) Enabled(l zapcore.Level) bool {
	return c.log.Enabled(context.Background(), 4*slog.Level(l))
}

func (c slogCore) With(fields []zap.Field) zapcore.Core {
	return slogCore{slog.New(c.log.Handler().WithAttrs(attrs(fields)))}
}

func (c slogCore) Check(e zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	return checked.AddCore(e, c)
}

func (c slogCore) Write(e zapcore.Entry, fields []zap.Field) error {
	c.log.LogAttrs(context.Background(), 4*slog.Level(e.Level), e.Message, attrs(fields)...)
	return nil
}

func (slogCore) Sync() error { return nil }

func attrs(fields []zap.Field) (list []slog.Attr) {
	values := zapcore.NewMapObjectEncoder()
	for _, f := range fields {
		f.AddTo(values)
	}
	for _, name := range slices.Sorted(maps.Keys(values.Fields)) {
		list = append(list, slog.Any(name, values.Fields[name]))
	}
	return list
}
