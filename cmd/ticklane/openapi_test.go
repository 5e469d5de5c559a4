package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// openAPI is as much of the description as an answer is held to.
type openAPI struct {
	Paths      map[string]map[string]yaml.Node
	Components struct {
		Schemas   map[string]*schema
		Responses map[string]apiBody
	}
}

type operation struct {
	Responses map[string]apiBody
	Security  []map[string]any
}

// apiBody is a response.
type apiBody struct {
	Ref     string `yaml:"$ref"`
	Content map[string]struct{ Schema *schema }
}

func (r *rig) openAPI(base string) (spec openAPI) {
	r.must(yaml.Unmarshal([]byte(r.poll(base+"/openapi.yaml", "^openapi")), &spec))
	return spec
}

// routes returns each as a method and a path.
func (o *openAPI) routes() map[string]bool {
	routes := map[string]bool{}
	for path, methods := range o.Paths {
		for method := range methods {
			if method != "parameters" {
				routes[strings.ToUpper(method)+" "+path] = true
			}
		}
	}
	return routes
}

func (o *openAPI) operation(route string) (op operation) {
	method, path, _ := strings.Cut(route, " ")
	if node, ok := o.Paths[path][strings.ToLower(method)]; !ok || node.Decode(&op) != nil {
		panic(route + " is not described")
	}
	return op
}

// takes reports whether a scheme of security reaches an operation. That of no token is "".
func (op operation) takes(scheme string) bool {
	return slices.ContainsFunc(op.Security, func(one map[string]any) bool {
		_, named := one[scheme]
		return named || len(one) == 0 && scheme == ""
	})
}

type schema struct {
	Ref        string    `yaml:"$ref"`
	AllOf      []*schema `yaml:"allOf"`
	Type       any       // a name, or a list of them
	Required   []string
	Properties map[string]*schema
	Items      *schema
	Enum       []any
	// Others is false, or the schema of the properties that are not named.
	Others any `yaml:"additionalProperties"`
}

// resolve returns s with all that it refers to.
func (o *openAPI) resolve(s *schema) schema {
	if name, ok := strings.CutPrefix(s.Ref, "#/components/schemas/"); ok {
		return o.resolve(o.Components.Schemas[name])
	}
	merged := *s
	for _, part := range s.AllOf {
		maps.Copy(merged.Properties, o.resolve(part).Properties)
		merged.Required = slices.Concat(merged.Required, o.resolve(part).Required)
	}
	return merged
}

func (o *openAPI) faults(described *schema, value any) (faults []string) {
	if described == nil {
		return []string{fmt.Sprintf("%v is not described", value)}
	}
	s := o.resolve(described)
	if s.Type == nil {
		return nil
	}
	kind := "null"
	switch value := value.(type) {
	case string:
		kind = "string"
	case bool:
		kind = "boolean"
	case float64:
		kind = "number"
	case []any:
		kind = "array"
		for _, item := range value {
			faults = append(faults, o.faults(s.Items, item)...)
		}
	case map[string]any:
		kind = "object"
		for name, field := range value {
			if _, free := s.Others.(map[string]any); free {
				continue
			}
			for _, fault := range o.faults(s.Properties[name], field) {
				faults = append(faults, name+": "+fault)
			}
		}
		for _, name := range s.Required {
			if _, ok := value[name]; !ok {
				faults = append(faults, name+" is missing")
			}
		}
	}
	if !strings.Contains(strings.ReplaceAll(fmt.Sprint(s.Type), "integer", "number"), kind) {
		faults = append(faults, fmt.Sprintf("%v is no %v", value, s.Type))
	}
	if s.Enum != nil && !slices.Contains(s.Enum, value) {
		faults = append(faults, fmt.Sprintf("%v is none of %v", value, s.Enum))
	}
	return faults
}
