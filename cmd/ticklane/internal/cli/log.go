package cli

import (
	"io"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
)

// In each sampleWindow, a message is logged sampleFirst times and then once in
// sampleEvery, so an outage or a flood of bad ticks cannot fill a disk.
const (
	sampleWindow = 10 * time.Second
	sampleFirst  = 20
	sampleEvery  = 10_000
)

type logFlags struct {
	level  zapcore.Level
	format string
}

func (l *logFlags) add(fs *pflag.FlagSet) {
	fs.Var(flags.Parsed(&l.level, "info", zapcore.ParseLevel), "log-level", "least `LEVEL` to log: debug, info, warn or error")
	fs.Var(flags.Choice(&l.format, "text", "json"), "log-format", "`FORMAT` of the log on stderr: text or json")
}

func (l *logFlags) logger(w io.Writer) *zap.Logger {
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime, config.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewConsoleEncoder(config)
	if l.format == "json" {
		encoder = zapcore.NewJSONEncoder(config)
	}
	core := zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(w)), l.level)
	return zap.New(zapcore.NewSamplerWithOptions(core, sampleWindow, sampleFirst, sampleEvery))
}
