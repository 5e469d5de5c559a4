// Package flags reads the values of flags and their variables, and says what is wrong with one.
package flags

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/xhit/go-str2duration/v2"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

// A Parser turns a flag's text into its value, or says what is wrong with it.
type Parser[T any] func(text string) (T, error)

// Parsed returns a flag that keeps its value in dst. Without an initial text,
// dst stays as it is until the flag is given.
func Parsed[T any](dst *T, initial string, parse Parser[T]) pflag.Value {
	f := &parsedFlag[T]{dst: dst, parse: parse}
	if initial != "" {
		if err := f.Set(initial); err != nil {
			panic(fmt.Sprintf("default %q: %v", initial, err))
		}
	}
	return f
}

type parsedFlag[T any] struct {
	dst   *T
	text  string
	parse Parser[T]
}

func (f *parsedFlag[T]) String() string { return f.text }
func (f *parsedFlag[T]) Type() string   { return "value" }

func (f *parsedFlag[T]) Set(text string) (err error) {
	f.text = text
	*f.dst, err = f.parse(text)
	return err
}

// Optional makes a flag's value nil until it is given.
func Optional[T any](parse Parser[T]) Parser[*T] {
	return func(text string) (*T, error) {
		v, err := parse(text)
		return &v, err
	}
}

// AnyText takes an empty text too.
func AnyText(text string) (string, error) { return text, nil }

// SomeText takes any but an empty one.
func SomeText(text string) (string, error) {
	if text == "" {
		return "", errors.New("it cannot be empty")
	}
	return text, nil
}

// OneOf takes one of a few words.
func OneOf[T ~string](choices ...T) Parser[T] {
	return func(text string) (T, error) {
		if !slices.Contains(choices, T(text)) {
			return "", fmt.Errorf("choose one of %v", choices)
		}
		return T(text), nil
	}
}

// Between takes a whole number within bounds.
func Between[N int | int64](least, most N) Parser[N] {
	return func(text string) (N, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < int64(least) || n > int64(most) {
			return 0, fmt.Errorf("give a whole number from %s to %s", report.Count(least), report.Count(most))
		}
		return N(n), nil
	}
}

// Amount reads a rate or a factor, for which 0 is "no limit".
func Amount(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || x < 0 || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, errors.New("give a number that is not negative")
	}
	return x, nil
}

// AtLeast takes a duration with a lower bound.
func AtLeast(least time.Duration) Parser[time.Duration] {
	return func(text string) (time.Duration, error) {
		d, err := str2duration.ParseDuration(text)
		if err != nil || d < least {
			return 0, fmt.Errorf("give a duration such as 500ms, 10s, 2h or 7d, of at least %v", least)
		}
		return d, nil
	}
}

// byteUnits lists a suffix before any that ends it.
var byteUnits = []struct {
	suffix string
	size   int64
}{
	{"TiB", 1 << 40}, {"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10},
	{"TB", 1e12}, {"GB", 1e9}, {"MB", 1e6}, {"kB", 1e3}, {"B", 1},
}

// ByteSize takes a size such as 500MB or 2GiB.
func ByteSize(text string) (int64, error) {
	digits, size := text, int64(1)
	for _, unit := range byteUnits {
		if rest, ok := strings.CutSuffix(strings.ToUpper(text), strings.ToUpper(unit.suffix)); ok {
			digits, size = rest, unit.size
			break
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n <= 0 || n > math.MaxInt64/size {
		return 0, errors.New("give a size such as 500MB or 2GiB")
	}
	return n * size, nil
}

// SpellBytes is the reverse of byteSize.
func SpellBytes(n int64) string {
	for _, unit := range byteUnits {
		if n != 0 && n%unit.size == 0 {
			return strconv.FormatInt(n/unit.size, 10) + unit.suffix
		}
	}
	return "0B"
}
