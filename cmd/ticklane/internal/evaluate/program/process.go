package program

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

const (
	// maxLine bounds a reply. A line of stderr that is longer than maxLogLine is logged in parts.
	maxLine, maxLogLine = 16 << 20, 8 << 10
	pipeBuffer          = 64 << 10
	// linesAhead is how many lines are read before a worker takes them.
	linesAhead = 16
)

// A line is one of a process's stdout.
type line struct {
	text []byte
	// unended is set if stdout was closed in place of the newline, and followed if more came with it.
	unended, followed, tooLong bool
}

func (l line) reply() (*reply, error) {
	r := new(reply)
	if l.tooLong {
		return nil, fmt.Errorf("the program wrote a line of more than %d MiB: %s", maxLine>>20, quote(l.text))
	} else if err := r.parse(l.text); err != nil {
		return nil, fmt.Errorf("the program wrote a line that is no reply, as %s: %s", shorten([]byte(err.Error())), quote(l.text))
	}
	return r, nil
}

// A process is one run of the program.
type process struct {
	cmd   *exec.Cmd
	group *group
	// lines is closed at the end of stdout, and exited once cmd has its outcome and stderr is logged.
	lines  chan line
	exited chan struct{}
	stderr stderrLog

	stdin, stdout *os.File
	// unread is the program's own end of stdin, which tells afterwards whether it has read anything.
	unread  *os.File
	written int64
	writing sync.WaitGroup
	// input has yet to be written, which a goroutine sees to while busy is set.
	mu    sync.Mutex
	input []byte
	busy  bool

	// used is set once it has replied.
	used bool
}

func startProcess(c Config) (p *process, err error) {
	p = &process{cmd: exec.Command(c.Args[0], c.Args[1:]...), lines: make(chan line, linesAhead), exited: make(chan struct{})}
	var out *os.File
	if p.unread, p.stdin, err = os.Pipe(); err == nil {
		p.stdout, out, err = os.Pipe()
	}
	defer out.Close()
	if err == nil {
		p.cmd.Env, p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = c.Env, p.unread, out, &p.stderr, lastWordsTime
		p.stderr.log = c.Log.Named("program")
		p.group, err = startInGroup(p.cmd)
	}
	if err != nil {
		closeAll(p.unread, p.stdin, p.stdout)
		return nil, err
	}
	go p.read()
	go func() {
		_ = p.cmd.Wait() // the outcome is in ProcessState
		p.stderr.flush()
		p.group.kill() // its children would keep stdout open
		close(p.exited)
	}()
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // a pipe has nothing to flush, and may be nil or closed already
	}
}

// send writes in the background, since the program stops reading while its replies are not read.
func (p *process) send(calls []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.input = append(p.input, calls...)
	if !p.busy {
		p.busy = true
		p.writing.Go(p.write)
	}
}

func (p *process) write() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.input) > 0 {
		calls := p.input
		p.input = nil
		p.mu.Unlock()
		n, _ := p.stdin.Write(calls) // a failure shows as missing replies
		p.written += int64(n)
		p.mu.Lock()
		if p.input == nil {
			p.input = calls[:0]
		}
	}
	p.busy = false
}

func (p *process) read() {
	defer close(p.lines)
	r := bufio.NewReaderSize(p.stdout, pipeBuffer)
	for text := []byte(nil); ; {
		part, err := r.ReadSlice('\n')
		text = append(text, part...)
		switch {
		case len(text) > maxLine:
			p.lines <- line{text: text, tooLong: true}
			return
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil:
			p.lines <- line{text: text, followed: r.Buffered() > 0}
			text = nil
		default:
			if len(text) > 0 {
				p.lines <- line{text: text, unended: true}
			}
			return
		}
	}
}

// rest closes stdin, and yields what the process writes until it exits. It is killed after the limit.
func (p *process) rest(limit time.Duration) iter.Seq[line] {
	return func(yield func(line) bool) {
		closeAll(p.stdin)
		defer time.AfterFunc(limit, func() {
			p.kill()
			time.AfterFunc(lastWordsTime, func() { closeAll(p.stdout) }) // which a child outside the group may hold
		}).Stop()
		for l := range p.lines {
			if !yield(l) {
				return
			}
		}
		<-p.exited
	}
}

// lastWords returns the next line, if any. It closes stdin, so that a program which holds its output back writes it.
func (p *process) lastWords() line {
	for l := range p.rest(lastWordsTime) {
		return l
	}
	return line{}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	p.group.kill()
}

// end kills the process, and reports whether it had read anything.
func (p *process) end() (read bool) {
	p.kill()
	<-p.exited
	closeAll(p.stdin, p.stdout)
	for open := true; open; {
		_, open = <-p.lines
	}
	left, _ := io.Copy(io.Discard, p.unread) // too few bytes only mean that it may have read some
	closeAll(p.unread)
	p.writing.Wait()
	return left < p.written
}

// exitError says why stdout has ended.
func (p *process) exitError() error {
	select {
	case <-p.exited:
	case <-time.After(4 * lastWordsTime):
		return errors.New("the program closed its stdout")
	}
	if said := p.stderr.cause; said != nil {
		return fmt.Errorf("the program ended with %v, and its stderr had %s", p.cmd.ProcessState, quote(said))
	}
	return fmt.Errorf("the program ended with %v", p.cmd.ProcessState)
}

// exitedItself reports whether the process has ended, and by no signal.
func (p *process) exitedItself() bool {
	select {
	case <-p.exited:
		return p.cmd.ProcessState.Exited()
	default:
		return false
	}
}

// A stderrLog logs each line that is written to it.
type stderrLog struct {
	log  *zap.Logger
	open []byte
	// cause is the line that most likely says why the program has ended: the last, or
	// one shortly before it that speaks of an error. Since counts the lines after it.
	cause []byte
	since int
}

// traceLines is how many lines of a stack trace may follow its error.
const traceLines = 30

func (s *stderrLog) Write(text []byte) (int, error) {
	for part := range bytes.Lines(text) {
		s.open = append(s.open, part...)
		if bytes.HasSuffix(part, []byte("\n")) || len(s.open) >= maxLogLine {
			s.flush()
		}
	}
	return len(text), nil
}

func (s *stderrLog) flush() {
	text := bytes.TrimRight(s.open, "\r\n")
	s.open = nil
	if len(text) == 0 {
		return
	}
	s.log.Info(report.Text(string(text)))
	s.since++
	if namesError(text) || !namesError(s.cause) || s.since > traceLines {
		s.cause, s.since = text, 0
	}
}

func namesError(text []byte) bool { return bytes.Contains(text, []byte("Error")) }
