package cli

import (
	"context"
	"io"
)

// StdPath names standard input or output in place of a file.
const StdPath = "-"

// Input returns Stdin, but a Read is abandoned when ctx ends.
func (a *App) Input(ctx context.Context) io.Reader { return interruptible{ctx, a.Stdin} }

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
