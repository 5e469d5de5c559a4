package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// maxTemplate bounds a template, in bytes.
const maxTemplate = 64 << 10

var placeholder = regexp.MustCompile(`\{\{\s*\.?([^{}\s"]+)\s*\}\}`)

// A template is a request's body with places for the fields of a JSON object.
type template struct {
	// texts come before, between and after the fields.
	texts  []string
	fields []templateField
	isJSON bool
}

type templateField struct {
	path []string
	// spell makes a JSON value harmless at its place.
	spell func(json.RawMessage) string
}

// parseTemplate takes a text as JSON, as a form, as markup or else as plain text, by its content type. Unless names is nil, a field must begin with one of those.
func parseTemplate(text, contentType string, names []string) (*template, error) {
	if len(text) > maxTemplate {
		return nil, fmt.Errorf("it has %d bytes; the limit is %d", len(text), maxTemplate)
	}
	t, end, quoted := &template{isJSON: strings.Contains(contentType, "json")}, 0, false
	for _, at := range placeholder.FindAllStringSubmatchIndex(text, -1) {
		f := templateField{path: strings.Split(text[at[2]:at[3]], "."), spell: textOf}
		if names != nil && !slices.Contains(names, f.path[0]) {
			return nil, fmt.Errorf("there is no field %q; choose from %s", f.path[0], strings.Join(names, ", "))
		}
		quoted = quoted != togglesQuotes(text[end:at[0]])
		switch {
		case t.isJSON && quoted:
			f.spell = insideString
		case t.isJSON:
			f.spell = func(value json.RawMessage) string { return string(value) }
		case strings.Contains(contentType, "x-www-form-urlencoded"):
			f.spell = func(value json.RawMessage) string { return url.QueryEscape(textOf(value)) }
		case strings.Contains(contentType, "xml"), strings.Contains(contentType, "html"):
			f.spell = func(value json.RawMessage) string { return html.EscapeString(textOf(value)) }
		}
		t.texts, t.fields, end = append(t.texts, text[end:at[0]]), append(t.fields, f), at[1]
	}
	t.texts = append(t.texts, text[end:])
	if slices.ContainsFunc(t.texts, func(text string) bool { return strings.Contains(text, "{{") }) {
		return nil, errors.New("between {{ and }} there can only be a field, such as {{symbol}} or {{meta.chat_id}}")
	}
	// With a string in each place, one that runs into its neighbours is found out.
	if _, err := t.fill(func([]string) (json.RawMessage, error) { return json.RawMessage(`"x"`), nil }); err != nil {
		return nil, err
	}
	return t, nil
}

// togglesQuotes reports whether a piece of JSON has an odd number of the quotes that begin or end a string.
func togglesQuotes(text string) bool {
	return strings.Count(strings.NewReplacer(`\\`, "", `\"`, "").Replace(text), `"`)%2 == 1
}

// textOf returns a string without its quotes, nothing for null, and any other value as it is.
func textOf(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func insideString(value json.RawMessage) string {
	quoted, _ := json.Marshal(textOf(value)) // a string always encodes
	return string(quoted[1 : len(quoted)-1])
}

// render fills in an object's fields. One that it lacks is null, but a missing part of a field is an error.
func (t *template) render(object []byte) ([]byte, error) {
	var top map[string]json.RawMessage
	if err := json.Unmarshal(object, &top); err != nil {
		return nil, err
	}
	return t.fill(func(path []string) (json.RawMessage, error) {
		value, found := top[path[0]]
		if !found {
			value = json.RawMessage("null")
		}
		for _, name := range path[1:] {
			var inner map[string]json.RawMessage
			if json.Unmarshal(value, &inner) != nil || inner[name] == nil {
				return nil, fmt.Errorf("the body needs %s, which is missing", strings.Join(path, "."))
			}
			value = inner[name]
		}
		return value, nil
	})
}

func (t *template) fill(lookUp func(path []string) (json.RawMessage, error)) ([]byte, error) {
	body := bytes.NewBufferString(t.texts[0])
	for i, f := range t.fields {
		value, err := lookUp(f.path)
		if err != nil {
			return nil, err
		}
		body.WriteString(f.spell(value) + t.texts[i+1])
	}
	if t.isJSON {
		if err := json.Unmarshal(body.Bytes(), new(json.RawMessage)); err != nil {
			return nil, fmt.Errorf("it is not JSON: %w", err)
		}
	}
	return body.Bytes(), nil
}
