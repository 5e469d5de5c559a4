package localredis

import "syscall"

// TiedToParent returns the attributes of a child process that must not outlive
// this one, even if this one is killed, and that Ctrl-C should not reach first.
func TiedToParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
