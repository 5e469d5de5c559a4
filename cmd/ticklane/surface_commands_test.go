package main

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/bench"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/content"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/operate"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/overview"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/results"
	"github.com/ticklane/ticklane/ticker"
)

// printed is what each command encodes for --format json. Its type also tells
// the fields that a run would leave out for being empty.
var printed = map[string]reflect.Type{
	"ticklane alert add":        reflect.TypeFor[ticker.Rule](),
	"ticklane alert fired":      reflect.TypeFor[ticker.Alert](),
	"ticklane alert get":        reflect.TypeFor[ticker.Rule](),
	"ticklane alert list":       reflect.TypeFor[ticker.Rule](),
	"ticklane bench":            reflect.TypeFor[bench.Report](),
	"ticklane candles":          reflect.TypeFor[ticker.Candle](),
	"ticklane candles import":   reflect.TypeFor[ticker.Candle](),
	"ticklane quotes reset":     reflect.TypeFor[ticker.Quote](),
	"ticklane dead list":        reflect.TypeFor[content.DeadRow](),
	"ticklane doctor":           reflect.TypeFor[operate.CheckRow](),
	"ticklane notify dead list": reflect.TypeFor[content.DeadRow](),
	"ticklane notify list":      reflect.TypeFor[results.NotifierRow](),
	"ticklane pending list":     reflect.TypeFor[operate.PendingRow](),
	"ticklane quotes":           reflect.TypeFor[ticker.Quote](),
	"ticklane retain":           reflect.TypeFor[operate.RetentionRow](),
	"ticklane state get":        reflect.TypeFor[operate.StateRow](),
	"ticklane state list":       reflect.TypeFor[operate.StateRow](),
	"ticklane status":           reflect.TypeFor[overview.Overview](),
	"ticklane tail":             reflect.TypeFor[results.RecordRow](),
	"ticklane verify":           reflect.TypeFor[results.MismatchRow](),
}

// commandSurface returns cmd and the commands below it, with their flags and JSON fields.
func commandSurface(t *testing.T, cmd *cobra.Command) []string {
	path := cmd.CommandPath()
	lines := []string{"command " + path}
	for _, alias := range cmd.Aliases {
		lines = append(lines, "command "+cmd.Parent().CommandPath()+" "+alias)
	}
	cmd.LocalNonPersistentFlags().VisitAll(func(f *pflag.Flag) { lines = append(lines, flagSurface("flag "+path, f)...) })
	cmd.PersistentFlags().VisitAll(func(f *pflag.Flag) { lines = append(lines, flagSurface("flag "+path+" ...", f)...) })

	if row, ok := printed[path]; ok {
		lines = append(lines, typeSurface("json "+path+" ", row)...)
	} else if slices.Contains(lines, "flag "+path+" --format json") {
		t.Errorf("%s prints JSON, so add its type to the table printed", path)
	}
	for _, child := range cmd.Commands() {
		lines = append(lines, commandSurface(t, child)...)
	}
	return lines
}

// flagSurface returns each way to write f.
func flagSurface(prefix string, f *pflag.Flag) (lines []string) {
	values := []string{" VALUE"}
	if choice, ok := f.Value.(flags.ChoiceFlag); ok {
		values = nil
		for _, word := range choice.Words {
			values = append(values, " "+word)
		}
	} else if f.NoOptDefVal != "" {
		values = []string{""}
	}
	for _, value := range values {
		lines = append(lines, prefix+" --"+f.Name+value)
		if f.Shorthand != "" {
			lines = append(lines, prefix+" -"+f.Shorthand+value)
		}
	}
	return lines
}

// typeSurface returns the path and the JSON type of each value in the encoding of t.
func typeSurface(path string, t reflect.Type) (lines []string) {
	switch kind, pointer := t.Kind(), reflect.PointerTo(t); {
	case kind == reflect.Pointer:
		return typeSurface(path, t.Elem())
	case pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return []string{path + " string"}
	// A struct with a method of its own writes the fields that its tags name.
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()) && kind != reflect.Struct, kind == reflect.Interface:
		return []string{path + " any"}
	case kind == reflect.String, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return []string{path + " string"}
	case kind == reflect.Bool:
		return []string{path + " boolean"}
	case kind == reflect.Slice, kind == reflect.Array:
		return typeSurface(path+"[]", t.Elem())
	case kind == reflect.Map:
		return typeSurface(path+".*", t.Elem())
	case kind != reflect.Struct:
		return []string{path + " number"}
	}
	for field := range t.Fields() {
		switch name, options, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			lines = append(lines, typeSurface(path, field.Type)...)
		case !field.IsExported() || name == "-":
		case slices.Contains(strings.Split(options, ","), "string"):
			lines = append(lines, path+"."+cmp.Or(name, field.Name)+" string")
		default:
			lines = append(lines, typeSurface(path+"."+cmp.Or(name, field.Name), field.Type)...)
		}
	}
	return lines
}
