package api

import (
	"cmp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// The tests of the command try each route of openapi.yaml with each kind of token, so none may be missing there.
func TestEveryRouteIsDescribed(t *testing.T) {
	text, err := files.ReadFile("openapi.yaml")
	var spec struct{ Paths map[string]map[string]any }
	if err := cmp.Or(err, yaml.Unmarshal(text, &spec)); err != nil {
		t.Fatal(err)
	}
	for route := range new(Service).routes() {
		method, path, _ := strings.Cut(route, " ")
		if spec.Paths[path][strings.ToLower(method)] == nil {
			t.Errorf("%s is not described", route)
		}
	}
}
