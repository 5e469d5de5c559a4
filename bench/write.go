package bench

import (
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// WriteText prints the report as aligned tables.
func (r *Report) WriteText(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintln(&out, strings.Join(r.preamble(), "\n"))
	for _, t := range r.tables() {
		fmt.Fprintf(&out, "\n%s\n", t.Title)
		t.writeLines(&out)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (t *table) writeLines(w io.Writer) {
	widths := make([]int, len(t.Lines[0]))
	for _, cells := range t.Lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for i := range t.Labels {
		widths[i] = -widths[i] // to the left
	}
	for _, cells := range t.Lines {
		var line strings.Builder
		for i, cell := range cells {
			fmt.Fprintf(&line, "  %*s", widths[i], cell)
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
}

// CheckPath tells, before a long run, whether [Report.Save] would refuse a path.
func CheckPath(path string) error {
	if ext := filepath.Ext(path); ext != ".html" && ext != ".svg" {
		return fmt.Errorf("the name of a report must end in .html or .svg, and %q does not", path)
	}
	_, err := os.Stat(filepath.Dir(path))
	return err
}

// Save writes all tables and charts to an .html file, or the first chart to an
// .svg file. Either stands alone, and has no script.
func (r *Report) Save(path string) error {
	if err := CheckPath(path); err != nil {
		return err
	}
	if filepath.Ext(path) == ".html" {
		return os.WriteFile(path, []byte(r.page()), 0o666)
	}
	for _, t := range r.tables() {
		if t.Chart != "" {
			return os.WriteFile(path, []byte(t.Chart), 0o666)
		}
	}
	return fmt.Errorf("there are no speeds to draw in %s", path)
}

const pageHead = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ticklane bench</title>
<style>
  body { font: 15px/1.4 sans-serif; color: #222; background: #fff; max-width: 780px; margin: 2em auto; padding: 0 1em }
  h2 { font-size: 1.1em; margin-top: 2em }
  pre { white-space: pre-wrap }
  svg { max-width: 100%; height: auto; margin-top: 1em }
  table { border-collapse: collapse; font-variant-numeric: tabular-nums }
  td { padding: .2em .7em; border-bottom: 1px solid #ddd }
  tr:first-child { font-weight: bold }
  .figure { text-align: right; white-space: nowrap }
</style>
<h1>ticklane bench</h1>
`

// page does without html/template, which keeps the linker from dropping any unused method of the binary.
func (r *Report) page() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s<pre>%s</pre>\n", pageHead, html.EscapeString(strings.Join(r.preamble(), "\n")))
	for _, t := range r.tables() {
		fmt.Fprintf(&out, "<h2>%s</h2>\n<table>\n", html.EscapeString(t.Title))
		for _, cells := range t.Lines {
			out.WriteString("  <tr>")
			for i, cell := range cells {
				class := ""
				if i >= t.Labels {
					class = ` class="figure"`
				}
				fmt.Fprintf(&out, "<td%s>%s</td>", class, html.EscapeString(cell))
			}
			out.WriteString("</tr>\n")
		}
		fmt.Fprintf(&out, "</table>\n%s", t.Chart)
	}
	return out.String() + "</html>\n"
}
