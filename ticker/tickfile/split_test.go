package tickfile

import (
	"bytes"
	"encoding/csv"
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/ticklane/ticklane/ticker/internal/tickertest" // which seeds the properties
)

func TestSplitReadsWhatEncodingCSVWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.StringMatching(`[a1é", ;|\t]{0,6}`), 1, 5).Draw(t, "cells")
		s := splitter{separator: rapid.SampledFrom([]byte(separators)).Draw(t, "separator")}
		var line bytes.Buffer
		w := csv.NewWriter(&line)
		w.Comma = rune(s.separator)
		if err := w.WriteAll([][]string{want}); err != nil {
			t.Fatal(err)
		}
		if got, err := s.split(line.String()[:line.Len()-1]); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q = %q, %v, want %q", line.String(), got, err, want)
		}
	})
}
