package main

import (
	"context"
	"io"
)

// stdPath names standard input or output in place of a file.
const stdPath = "-"

// An interruptible reader abandons a Read when its context ends.
type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	var n int
	var err error
	own, done := make([]byte, len(p)), make(chan struct{})
	go func() {
		n, err = i.r.Read(own)
		close(done)
	}()
	select {
	case <-done:
		return copy(p, own[:n]), err
	case <-i.ctx.Done():
		return 0, i.ctx.Err()
	}
}
