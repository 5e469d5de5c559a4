package mapping

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// maxJSON bounds a value that a dotted name reaches into, in bytes.
const maxJSON = 1 << 20

// A field is where one value is found.
type field struct {
	name       string
	root, path string // a dotted name's first step, and the rest as a gjson path
	column     int    // in a Table: from 1, or 0 if there is none
	optional   bool   // whether a tick may lack it
}

func newField(name string) field {
	root, rest, dotted := strings.Cut(name, ".")
	if !dotted {
		return field{name: name}
	}
	steps := strings.Split(rest, ".")
	for i, step := range steps {
		steps[i] = gjson.Escape(step)
	}
	return field{name: name, root: root, path: strings.Join(steps, ".")}
}

// reach returns the value at f's path in the text of its root field, or "" if
// there is none.
func (f *field) reach(json string) (string, error) {
	switch {
	case json == "":
		return "", nil
	case len(json) > maxJSON:
		return "", fmt.Errorf("field %.64q is over the limit of 1 MiB", f.root)
	case !gjson.Valid(json): // Get alone would read 98 from a cut {"last":9875}.
		return "", fmt.Errorf("field %.64q is not valid JSON: %.64q", f.root, json)
	}
	v := gjson.Get(json, f.path)
	if v.Type == gjson.Number {
		return v.Raw, nil // String would round it to a float64.
	}
	return v.String(), nil
}

// beside yields the keys and values of the object that has f, in the valid text of its root field.
func (f *field) beside(json string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		object := gjson.Parse(json)
		if i := strings.LastIndexByte(f.path, '.'); i >= 0 {
			object = object.Get(f.path[:i])
		}
		if object.IsObject() {
			object.ForEach(func(key, value gjson.Result) bool { return yield(key.Str, cmp.Or(value.Str, value.Raw)) })
		}
	}
}

// sibling returns the dotted name of such a key.
func (f *field) sibling(key string) string { return strings.TrimSuffix(f.name, lastStep(f.name)) + key }

// lastStep returns all of a name that has no dot.
func lastStep(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// refuse names the field whose value could not be read.
func (f *field) refuse(cause error) error {
	return fmt.Errorf("field %.64q: %w", f.name, cause)
}

// given reports whether f names a field.
func (f *field) given() bool { return f.name != "" && f.name != none }
