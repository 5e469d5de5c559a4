//go:build !unix

package program

import "os/exec"

// A group is nothing where there are no process groups: a program must then exit at the end of its stdin.
type group struct{ kill func() }

func startInGroup(cmd *exec.Cmd) (*group, error) { return &group{func() {}}, cmd.Start() }
