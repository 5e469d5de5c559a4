package format_test

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// apiFile lists the exported Go API, one declaration a line. Unlike .ci/check-api, it needs no released commit.
const apiFile = "testdata/api.txt"

var update = flag.Bool("update", false, "add what is new to "+apiFile)

func TestTheGoAPIOnlyGrows(t *testing.T) {
	w := world{T: t}
	text, err := os.ReadFile(apiFile)
	w.must(err)
	listed, present := strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' || c == '\r' }), w.exported()
	for _, line := range listed {
		if !slices.Contains(present, line) {
			t.Errorf("users depend on this line of %s: %s", apiFile, line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(present, listed...))))
	if *update {
		w.must(os.WriteFile(apiFile, []byte(strings.Join(all, "\n")+"\n"), 0o644))
	} else if len(all) > len(listed) {
		t.Errorf("%d declarations are not in %s. To promise them, run this test with -update", len(all)-len(listed), apiFile)
	}
}

func (w world) exported() (lines []string) {
	root := os.DirFS("../..")
	for _, top := range []string{"coordinator", "shard", "ticker"} {
		w.must(fs.WalkDir(root, top, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/internal/") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path.Join("../..", name), nil, 0)
			if err == nil && ast.FileExports(file) {
				describe(file, func(words ...string) { lines = append(lines, path.Dir(name)+" "+strings.Join(words, " ")) })
			}
			return err
		}))
	}
	return lines
}

// describe leaves out the names of parameters, which can change.
func describe(file *ast.File, add func(words ...string)) {
	for node := range ast.Preorder(file) {
		if f, ok := node.(*ast.FuncType); ok {
			unname(f.Params)
			unname(f.Results)
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FuncDecl:
			if n.Recv == nil {
				add(n.Name.Name, types.ExprString(n.Type))
			} else if receiver := types.ExprString(n.Recv.List[0].Type); token.IsExported(strings.TrimPrefix(receiver, "*")) {
				add(receiver+"."+n.Name.Name, types.ExprString(n.Type))
			}
		case *ast.ValueSpec:
			for _, name := range n.Names {
				add(name.Name)
			}
		case *ast.TypeSpec:
			fields, isStruct := n.Type.(*ast.StructType)
			if !isStruct {
				add(n.Name.Name, types.ExprString(n.Type))
				break
			}
			add(n.Name.Name, "struct")
			for _, field := range fields.Fields.List {
				if field.Names == nil {
					add(n.Name.Name, "embeds", types.ExprString(field.Type))
				}
				for _, name := range field.Names {
					add(n.Name.Name+"."+name.Name, types.ExprString(field.Type))
				}
			}
		default:
			return true
		}
		return false
	})
}

func unname(list *ast.FieldList) {
	if list == nil {
		return
	}
	var unnamed []*ast.Field
	for _, field := range list.List {
		unnamed = append(unnamed, slices.Repeat([]*ast.Field{{Type: field.Type}}, max(1, len(field.Names)))...)
	}
	list.List = unnamed
}
