package bench

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.ParseFS(templateFiles, "templates/*"))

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
	var out bytes.Buffer
	var err error
	if filepath.Ext(path) == ".html" {
		err = templates.ExecuteTemplate(&out, "page.html", struct {
			Preamble []string
			Tables   []*table
		}{r.preamble(), r.tables()})
	} else if c := r.firstChart(); c != nil {
		err = templates.ExecuteTemplate(&out, "chart.svg", c)
	} else {
		err = fmt.Errorf("there are no speeds to draw in %s", path)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o666)
}

func (r *Report) firstChart() *chart {
	for _, t := range r.tables() {
		if t.Chart != nil {
			return t.Chart
		}
	}
	return nil
}
