//go:build unix

package binary_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// A postgres is a server of the test's own, which listens only on a socket in its folder.
type postgres struct {
	testing.TB
	bin, dir string
	// env leads a client there.
	env    []string
	server *exec.Cmd
}

// nobody is the user that runs it in place of root, which it refuses.
const nobody = 65534

func startPostgres(t testing.TB) *postgres {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // Debian leaves it off the PATH
	if path, err := exec.LookPath("initdb"); err == nil && len(found) == 0 {
		found = append(found, path)
	}
	if len(found) == 0 {
		redistest.Skip(t, "PostgreSQL's initdb")
	}
	dir, err := os.MkdirTemp("", "pg") //nolint:usetesting // another user has to reach it
	p := &postgres{TB: t, bin: filepath.Dir(found[0]), dir: dir, env: []string{"PGHOST=" + dir, "PGUSER=test", "PGDATABASE=postgres"}}
	if err == nil && os.Getuid() == 0 {
		err = os.Chown(dir, nobody, nobody)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.kill()
		_ = os.RemoveAll(dir) // it is temporary
	})
	if out, err := p.command("initdb", "--no-sync", "--auth=trust", "--username=test", "--locale=C", "--encoding=UTF8", "data").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	p.start()
	return p
}

func (p *postgres) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, name), args...)
	cmd.Dir, cmd.Env = p.dir, p.env
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (p *postgres) start() {
	p.server = p.command("postgres", "-D", "data", "-k", p.dir, "-h", "", "-F")
	if err := p.server.Start(); err != nil {
		p.Fatal(err)
	}
	redistest.Eventually(p, "PostgreSQL is ready", func() bool { return p.command("pg_isready").Run() == nil })
}

// kill ends the server without a checkpoint.
func (p *postgres) kill() {
	if p.server != nil && p.server.Process != nil {
		_ = p.server.Process.Signal(syscall.SIGQUIT) // fails only if it has ended
		_ = p.server.Wait()
	}
}

func (p *postgres) crash() {
	p.kill()
	p.start()
}

func (p *postgres) query(statements string) string {
	p.Helper()
	out, err := p.command("psql", "--no-psqlrc", "--no-align", "--tuples-only", "--command", statements).CombinedOutput()
	if err != nil {
		p.Fatalf("psql: %v\n%s", err, out)
	}
	return strings.TrimSpace(string(out))
}
