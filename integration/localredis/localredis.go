// Package localredis starts private Redis servers on loopback, for the demo
// and the tests. A server keeps nothing once it is closed.
package localredis

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// Miniredis is the Kind of a server that is only an imitation, inside this process.
const Miniredis = "miniredis"

const (
	startTimeout = time.Minute
	// startTries covers another process taking the port that was just seen free.
	startTries = 3
)

// A Server is a running private server.
type Server struct {
	Addr string
	// BusPort is where it talks to other nodes, if it is started as part of a Cluster.
	BusPort string
	// Kind is "redis-server", "valkey-server" or Miniredis.
	Kind string

	mini   *miniredis.Miniredis
	argv   []string
	dir    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// Program returns the server that TICKLANE_TEST_SERVER names, or else the path
// of redis-server or valkey-server on PATH, or "".
func Program() string {
	if chosen := os.Getenv("TICKLANE_TEST_SERVER"); chosen != "" {
		return chosen
	}
	for _, name := range []string{"redis-server", "valkey-server"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// Start runs the Program without persistence, or miniredis if there is none.
// The Program gets args after its own settings, so they can override those.
func Start(ctx context.Context, args ...string) (*Server, error) {
	program := Program()
	if program == "" {
		mini := miniredis.NewMiniRedis()
		if err := mini.Start(); err != nil {
			return nil, fmt.Errorf("start miniredis: %w", err)
		}
		return &Server{Addr: mini.Addr(), Kind: Miniredis, mini: mini}, nil
	}
	var err error
	for range startTries {
		var s *Server
		if s, err = startProgram(ctx, program, args); err == nil {
			return s, nil
		}
	}
	return nil, fmt.Errorf("start %s: %w", program, err)
}

func startProgram(ctx context.Context, program string, args []string) (*Server, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	var bus string
	if slices.Contains(args, "--cluster-enabled") {
		// The default, the port plus 10,000, may be taken or out of range.
		if bus, err = FreePort(); err != nil {
			return nil, err
		}
		args = append([]string{"--cluster-port", bus}, args...)
	}
	dir, err := os.MkdirTemp("", "ticklane-redis-")
	if err != nil {
		return nil, err
	}
	s := &Server{Addr: net.JoinHostPort("127.0.0.1", port), BusPort: bus, Kind: filepath.Base(program), dir: dir}
	// A Sentinel needs a file that it can rewrite.
	conf := filepath.Join(dir, "server.conf")
	s.argv = append([]string{program, conf, "--bind", "127.0.0.1", "--port", port}, args...)
	if err = os.WriteFile(conf, []byte("save \"\"\n"), 0o600); err == nil {
		err = s.Restart(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// FreePort returns a loopback port that was free a moment ago.
func FreePort() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port), l.Close()
}

// Restart kills a real server and runs it again, on the same port and files.
func (s *Server) Restart(ctx context.Context) error {
	s.Kill()
	log := &startLog{ready: make(chan struct{})}
	cmd, exited := exec.Command(s.argv[0], s.argv[1:]...), make(chan struct{})
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = s.dir, log, log, TiedToParent()
	if err := cmd.Start(); err != nil {
		return err
	}
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // it only ever ends by being killed, or as reported below
		close(exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	select {
	case <-log.ready:
		return nil
	case <-exited:
		return fmt.Errorf("it exited: %s", bytes.TrimSpace(log.text))
	case <-ctx.Done():
		return ctx.Err()
	}
}

var readyLine = regexp.MustCompile(`Ready to accept connections|Sentinel ID is`)

// startLog reads a server's output until it says that it is ready. Unlike a
// PING, that cannot be answered by a stranger who took the port first.
type startLog struct {
	text  []byte
	ready chan struct{}
}

func (l *startLog) Write(p []byte) (int, error) {
	select {
	case <-l.ready:
	default:
		l.text = append(l.text, p...)
		if readyLine.Match(l.text) {
			close(l.ready)
		}
	}
	return len(p), nil
}

// Kill ends a real server abruptly and keeps its files for Restart.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill() // fails only if it has ended already
		<-s.exited
	}
}

// Close ends the server and deletes its files.
func (s *Server) Close() error {
	if s.mini != nil {
		s.mini.Close()
		return nil
	}
	s.Kill()
	return os.RemoveAll(s.dir)
}
