package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/bench"
)

const savedResults, publishedPage = "../../results.json", "../../../docs/performance.md"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestThePageIsMadeFromTheSavedResults(t *testing.T) {
	saved, err := readResults(savedResults)
	must(t, err)
	published, err := os.ReadFile(publishedPage)
	must(t, err)

	folder := t.TempDir()
	results, page := filepath.Join(folder, "results.json"), filepath.Join(folder, "performance.md")
	must(t, writeResults(results, saved))
	reloaded, err := readResults(results)
	must(t, err)
	stale := regexp.MustCompile(`(?m)^(<!--\w+-->\n)(.+\n)+`).ReplaceAll(published, []byte("${1}stale\n"))
	must(t, os.WriteFile(page, stale, 0o666))
	must(t, rewritePage(page, reloaded))

	rewritten, err := os.ReadFile(page)
	must(t, err)
	if string(rewritten) != string(published) {
		t.Errorf("the page differs from its results; bench/update-docs -rewrite would make it:\n%s", rewritten)
	}
}

func TestResultsBesideAnotherReleaseAreNotMixed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	must(t, writeResults(path, &bench.Report{Release: "old", Results: make([]bench.Result, 2)}))
	err := resume(&bench.Report{Release: "new"}, path)
	if err == nil || !strings.Contains(err.Error(), "without -only") {
		t.Errorf("got %v, want a refusal", err)
	}
	same := &bench.Report{Release: "old"}
	must(t, resume(same, path))
	if len(same.Results) != 2 {
		t.Errorf("%d results were kept, want 2", len(same.Results))
	}
}

func TestStepsAreChosenByName(t *testing.T) {
	var got []string
	for _, series := range matching(regexp.MustCompile("^router/(flood|drain)|^frames/flood/m")) {
		for _, step := range series.Steps {
			got = append(got, step.String())
		}
	}
	want := []string{"frames/flood/masters=3", "router/flood", "router/drain"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
