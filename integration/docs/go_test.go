//go:build unix

package docs_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// importable are the packages that a block may use without an import.
var importable = []string{
	"context", "database/sql", "encoding/json", "errors", "fmt", "log", "log/slog", "net/http", "os", "strconv", "strings", "testing", "time",
	"github.com/redis/go-redis/v9",
	"github.com/ticklane/ticklane/shard",
	"github.com/ticklane/ticklane/shard/admin",
	"github.com/ticklane/ticklane/shard/monitor",
	"github.com/ticklane/ticklane/shard/shardtest",
	"github.com/ticklane/ticklane/shard/tracing",
	"github.com/ticklane/ticklane/ticker",
	"github.com/ticklane/ticklane/ticker/keyed",
	"github.com/ticklane/ticklane/ticker/live",
}

var (
	declarations = regexp.MustCompile(`(?m)^(func|type) `)
	statedOutput = regexp.MustCompile("prints `([^`]+)`")
)

// tryGo makes one package of a page's Go blocks and of the files in testdata/PAGE, which have what
// the blocks take for granted. It lies outside the module, as a reader's does.
func tryGo(t testing.TB, p *page) {
	dir := t.TempDir()
	given := filepath.Join("testdata", p.name)
	if exists(given) {
		must(t, os.CopyFS(dir, os.DirFS(given)))
	}
	var program *block
	for _, b := range p.blocksIn("go") {
		name := fmt.Sprint("block", b.line)
		if strings.Contains(b.text, "func Test") {
			name += "_test"
		}
		must(t, os.WriteFile(filepath.Join(dir, name+".go"), []byte(goFile(t, b)), 0o600))
		if strings.Contains(b.text, "func main()") {
			program = &b
		}
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.go"))
	must(t, err)

	// go test compiles a package that has no tests, too.
	goTool(t, redistest.Addr(t), append([]string{"test", "-count=1", "-vet=off", "-ldflags=-w"}, files...))
	if program != nil {
		binary := filepath.Join(dir, "program")
		files = slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") })
		goTool(t, "", append([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", binary}, files...))
		wantStatedOutput(t, *program, binary)
	}
}

// wantStatedOutput runs a program once for each output that the paragraph after it states. Its argument is the address of Redis.
func wantStatedOutput(t testing.TB, b block, binary string) {
	paragraph, _, _ := strings.Cut(strings.TrimSpace(b.after), "\n\n")
	outputs := statedOutput.FindAllStringSubmatch(paragraph, -1)
	if len(outputs) == 0 {
		t.Fatalf("%v: the paragraph after the program does not say what it prints", b)
	}
	addr := redistest.Addr(t)
	for _, want := range outputs {
		got := fleet.Start(t, exec.Command(binary, addr)).Wait(0)
		if got != want[1]+"\n" {
			t.Errorf("%v: the program prints %q, want %q", b, got, want[1])
		}
	}
}

// goFile makes a whole file of a block. The compiler names its lines as those of the page.
func goFile(t testing.TB, b block) string {
	code := fmt.Sprintf("//line %v\n%s", b, b.text)
	if strings.Contains("\n"+b.text, "\npackage ") {
		return code
	}
	if !declarations.MatchString(b.text) {
		code = "func _() error {\n" + code + "}\n"
	}
	file, err := parser.ParseFile(token.NewFileSet(), b.String(), "package main\n"+code, parser.SkipObjectResolution)
	must(t, err)
	used := map[string]bool{}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			used[fmt.Sprint(selector.X)] = true
		}
	}
	head := "package main\n"
	for _, pkg := range importable {
		if used[strings.TrimPrefix(path.Base(strings.TrimSuffix(pkg, "/v9")), "go-")] {
			head += fmt.Sprintf("import %q\n", pkg)
		}
	}
	return head + code
}

func goTool(t testing.TB, redisAddr string, args []string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "REDIS_ADDR="+redisAddr)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", args[0], err, out)
	}
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
