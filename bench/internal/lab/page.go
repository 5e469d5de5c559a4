package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/ticklane/ticklane/bench"
)

// rewritePage replaces what follows each of the page's markers, up to the next empty line.
func rewritePage(path string, r *bench.Report) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	page := string(text)
	for name, block := range map[string]string{
		"machine": machine(r),
		"rates":   r.RateTable().Markdown(),
		"ratios":  r.RatioTable().Markdown(),
		"latency": r.LatencyTable().Markdown(),
		"cluster": r.MasterTable().Markdown(),
	} {
		marker := "<!--" + name + "-->\n"
		before, rest, found := strings.Cut(page, marker)
		if !found {
			return fmt.Errorf("%s has no line %s", path, strings.TrimSpace(marker))
		}
		_, after, _ := strings.Cut("\n"+rest, "\n\n")
		page = before + marker + block + "\n" + after
	}
	return os.WriteFile(path, []byte(page), 0o666)
}

func machine(r *bench.Report) string {
	const text = `The machine has %d cores of %s, and runs %s, %s.
A run for a rate takes at least %v. A figure in brackets is the ratio to release %.7s.
`
	e := r.Environment
	return fmt.Sprintf(text, e.Cores, e.CPU, e.Software, strings.Join(e.Versions, ", "), r.Config.Time, r.Release)
}
