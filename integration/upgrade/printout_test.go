//go:build unix

package upgrade_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A row is a line of JSON that a command has printed.
type row map[string]any

func (w row) text(field string) string { return fmt.Sprint(w[field]) }

// A printout has the rows of some lines that only read.
type printout map[string][]row

// lastingFigures are the fields of a status that do not depend on the time or on who runs.
var lastingFigures = []string{"mode", "handled", "lag", "pending", "parked", "dead", "held", "duplicates", "lost", "publishers_paused"}

// rows runs a line that prints JSON.
func (r *rig) rows(b build, line string) []row {
	r.Helper()
	if b.name == r.present.name && line == "notify list" { // the changelog's step
		line += " --of alerts"
	}
	return r.parse(r.run(b, asJSON(line)))
}

func asJSON(line string) string {
	if strings.HasPrefix(line, "orders") {
		return line
	}
	return line + " --format json"
}

func (r *rig) parse(text string) (rows []row) {
	r.Helper()
	for line := range strings.Lines(text) {
		var w row
		must(r, json.Unmarshal([]byte(line), &w))
		rows = append(rows, w)
	}
	return rows
}

// print fails if a line prints nothing, since that would compare as equal whatever was lost.
func (r *rig) print(b build, lines []string) printout {
	r.Helper()
	printed := printout{}
	for _, line := range lines {
		printed[line] = lasting(line, r.rows(b, line))
		if len(printed[line]) == 0 {
			r.Fatalf("%s prints nothing for: %s", b.name, line)
		}
	}
	return printed
}

// lasting returns what must stay of a line's rows, with those of each key in their order.
func lasting(line string, rows []row) []row {
	command, _, _ := strings.Cut(line, " ")
	for i, w := range rows {
		switch {
		case command == "status":
			maps.DeleteFunc(w, func(field string, _ any) bool { return !slices.Contains(lastingFigures, field) })
		case command == "candles" && i == len(rows)-1:
			delete(w, "closed") // a clock may close it
		case command == "pending":
			delete(w, "idle_seconds")
		case command == "tail":
			delete(w, "cursor") // it must work, and need not be spelt alike
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.text("symbol"), b.text("symbol")), cmp.Compare(a.text("key"), b.text("key")))
	})
	return rows
}

// wantPrintout checks that this build prints the same.
func (r *rig) wantPrintout(when string, want printout) {
	r.Helper()
	for _, line := range slices.Sorted(maps.Keys(want)) {
		r.wantRows(when+", "+line, lasting(line, r.rows(r.present, line)), want[line])
	}
}

// wantPrintoutOrAdvice lets a command name the upgrade instead.
func (r *rig) wantPrintoutOrAdvice(when string, want printout) {
	r.Helper()
	for _, line := range slices.Sorted(maps.Keys(want)) {
		p := r.start(r.present, asJSON(line))
		if !advises(p) {
			r.wantRows(when+", "+line, lasting(line, r.parse(p.Wait(0))), want[line])
		}
	}
}

// wantRows reports the first difference. A row may have gained fields.
func (r *rig) wantRows(what string, got, want []row) {
	r.Helper()
	for i := range min(len(got), len(want)) {
		if !includes(map[string]any(got[i]), map[string]any(want[i])) {
			r.Errorf("%s: row %d is\n%v\nwant\n%v", what, i, got[i], want[i])
			return
		}
	}
	if len(got) != len(want) {
		r.Errorf("%s: got %d rows, want %d", what, len(got), len(want))
	}
}

func includes(got, want any) bool {
	wantFields, isObject := want.(map[string]any)
	if !isObject {
		return reflect.DeepEqual(got, want)
	}
	gotFields, _ := got.(map[string]any)
	for name, value := range wantFields {
		if !includes(gotFields[name], value) {
			return false
		}
	}
	return true
}

// column returns one field of each row, sorted.
func column(rows []row, field string) (values []string) {
	for _, w := range rows {
		values = append(values, w.text(field))
	}
	slices.Sort(values)
	return values
}

func (r *rig) wantList(what string, got, want []string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("%s: got %d, want %d:\n%.600s\nwant\n%.600s", what, len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}
