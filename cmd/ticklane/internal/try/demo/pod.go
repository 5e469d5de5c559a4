package demo

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync/atomic"

	"github.com/ticklane/ticklane/integration/localredis"
)

// maxPodLog bounds what is kept of a pod's log, in bytes.
const maxPodLog = 4 << 10

// A pod is one evaluate process.
type pod struct {
	name   string
	cmd    *exec.Cmd
	log    logTail
	killed atomic.Bool
	exited chan struct{}
}

// startPod runs a member of a group. Any end but kill's fails the demo.
func (d *Demo) startPod(g group, name string, flags ...string) (*pod, error) {
	args := []string{"evaluate", "--topic", g.topic.Name(), "--group", g.name, "--name", name, "--log-level", "warn"}
	p := &pod{name: name, cmd: exec.Command(d.Program, slices.Concat(args, flags)...), exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stderr, p.cmd.SysProcAttr = d.Env, &p.log, localredis.TiedToParent()
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	d.pods = append(d.pods, p)
	go func() {
		defer close(p.exited)
		err := p.cmd.Wait()
		if !p.killed.Load() {
			d.fail(errors.Join(fmt.Errorf("%s ended by itself: %s", name, bytes.TrimSpace(p.log)), err))
		}
	}()
	return p, nil
}

// kill ends the process with SIGKILL, and waits for that.
func (p *pod) kill() {
	p.killed.Store(true)
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	<-p.exited
}

// A logTail keeps the end of what is written to it.
type logTail []byte

func (l *logTail) Write(p []byte) (int, error) {
	*l = append(*l, p...)
	*l = (*l)[max(0, len(*l)-maxPodLog):]
	return len(p), nil
}

// startPods runs pod-1 to pod-n.
func (d *Demo) startPods(g group, n int, flags ...string) (pods []*pod, err error) {
	pods = make([]*pod, n)
	for i := 0; i < n && err == nil; i++ {
		pods[i], err = d.startPod(g, fmt.Sprint("pod-", i+1), flags...)
	}
	return pods, err
}
