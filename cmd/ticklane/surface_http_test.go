package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	routePattern = regexp.MustCompile(`"(?:(GET|PUT|POST|PATCH|DELETE) )?(/[\w./{}$-]*)"`)
	metricType   = regexp.MustCompile(`(?m)^# TYPE (ticklane_\w+) (\w+)$`)
	metricLabel  = regexp.MustCompile(`(\w+)="`)
)

// httpSurface starts each command that listens, and returns the routes, fields and metrics that they serve.
func (r *rig) httpSurface() (lines []string) {
	r.run("evaluate --shards 1 --drain")
	routes := r.possibleRoutes()
	for _, command := range []string{"evaluate", "notify --stream fired", "serve"} {
		p, base := r.listen(command)
		for _, route := range routes {
			if r.serves(base, route) {
				lines = append(lines, "route ticklane "+p.Args[1]+" "+route)
			}
		}
		lines = append(lines, metricSurface(r.poll(base+"/metrics", `^ticklane_redis_up\{.*\} 1$`))...)
		if command == "serve" {
			lines = append(lines, r.apiSurface(r.poll(base+"/openapi.yaml", "^openapi"))...)
		}
	}
	return lines
}

// possibleRoutes returns the strings in the source that look like a route, since a ServeMux does not list its own.
func (r *rig) possibleRoutes() (routes []string) {
	r.must(filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, m := range routePattern.FindAllStringSubmatch(string(source), -1) {
			routes = append(routes, cmp.Or(m[1], http.MethodGet)+" "+strings.TrimSuffix(m[2], "{$}"))
		}
		return err
	}))
	return distinct(routes)
}

// serves reports whether a handler answers a route, even if with a refusal.
func (r *rig) serves(base, route string) bool {
	method, path, _ := strings.Cut(route, " ")
	status, answer := r.ask(method, base+path+"?of=none", "") // which ends /events at once
	return status != http.StatusMethodNotAllowed && answer != "404 page not found\n"
}

// metricSurface returns the type and the labels of each of ticklane's metrics in a scrape.
func metricSurface(scrape string) (lines []string) {
	for _, metric := range metricType.FindAllStringSubmatch(scrape, -1) {
		lines = append(lines, "metric "+metric[1]+" "+metric[2])
		samples := regexp.MustCompile(`(?m)^`+metric[1]+`(_count)?\{.*`).FindAllString(scrape, -1)
		for _, label := range metricLabel.FindAllStringSubmatch(strings.Join(samples, "\n"), -1) {
			lines = append(lines, "metric "+metric[1]+" label "+label[1])
		}
	}
	return lines
}

type apiParameter struct {
	Ref      string `yaml:"$ref"`
	Name, In string
}

type apiBody struct {
	Ref     string `yaml:"$ref"`
	Content map[string]struct{ Schema *schema }
}

// apiSurface returns the parameters and fields of each operation in an OpenAPI
// description. TestTheAPIAnswersAsItsOpenAPISays holds the answers to it.
func (r *rig) apiSurface(description string) (lines []string) {
	var schemas openAPI
	var spec struct {
		Paths map[string]map[string]struct {
			Parameters  []apiParameter
			RequestBody apiBody `yaml:"requestBody"`
			Responses   map[string]apiBody
		}
		Components struct {
			Parameters map[string]apiParameter
			Responses  map[string]apiBody
		}
	}
	r.must(cmp.Or(yaml.Unmarshal([]byte(description), &schemas), yaml.Unmarshal([]byte(description), &spec)))
	addFields := func(prefix string, b apiBody) {
		if b.Ref != "" {
			b = spec.Components.Responses[filepath.Base(b.Ref)]
		}
		for _, content := range b.Content {
			lines = append(lines, schemas.surface(prefix+" ", content.Schema)...)
		}
	}
	for path, operations := range spec.Paths {
		for method, operation := range operations {
			prefix := "api " + strings.ToUpper(method) + " " + path + " "
			for _, p := range operation.Parameters {
				if p = cmp.Or(spec.Components.Parameters[filepath.Base(p.Ref)], p); p.In != "path" {
					lines = append(lines, prefix+p.In+" "+p.Name)
				}
			}
			addFields(prefix+"request", operation.RequestBody)
			for status, response := range operation.Responses {
				addFields(prefix+status, response)
			}
		}
	}
	return lines
}

// surface returns the path of each value that a schema describes, once for each type that it can have.
func (o *openAPI) surface(path string, described *schema) (lines []string) {
	s := o.whole(described)
	if s.Items != nil {
		return o.surface(path+"[]", s.Items)
	}
	for name, property := range s.Properties {
		lines = append(lines, o.surface(path+"."+name, property)...)
	}
	switch {
	case len(lines) > 0:
		return lines
	case s.Type == nil:
		return []string{path + " any"}
	}
	for kind := range strings.FieldsSeq(strings.Trim(fmt.Sprint(s.Type), "[]")) {
		lines = append(lines, path+" "+kind)
	}
	return lines
}
