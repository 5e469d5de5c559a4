//go:build unix

package program

import (
	"os/exec"
	"sync"
	"syscall"
)

// A group is the process group of a program and its children. Ctrl-C at a terminal does not reach it.
type group struct {
	// kill ends all of its processes.
	kill func()
}

// startInGroup starts cmd in a group of its own. That is led by a shell which kills the group when its
// stdin ends, as it does however this process dies. An image without a shell has no such guard.
func startInGroup(cmd *exec.Cmd) (*group, error) {
	guard := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0")
	guard.Env, guard.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	if _, err := guard.StdinPipe(); err != nil { // guard keeps it open
		return nil, err
	}
	leader := cmd
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if guard.Start() == nil {
		leader, cmd.SysProcAttr.Pgid = guard, guard.Process.Pid
	}
	g := &group{sync.OnceFunc(func() {
		if leader.Process != nil {
			_ = syscall.Kill(-leader.Process.Pid, syscall.SIGKILL) // fails only if all have ended
		}
		_ = guard.Wait() // it was killed, or has never started
	})}
	if err := cmd.Start(); err != nil {
		g.kill()
		return nil, err
	}
	return g, nil
}
