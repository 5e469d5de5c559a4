//go:build !linux

package localredis

import "syscall"

// TiedToParent returns nil: only Linux can tie a child's life to its parent's.
func TiedToParent() *syscall.SysProcAttr { return nil }
