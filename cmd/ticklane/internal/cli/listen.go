package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
)

// The bounds on a client of any of the HTTP servers.
const (
	readTimeout    = 10 * time.Second
	writeTimeout   = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 32 << 10
	// lastAnswers is how long requests in flight get once the work has ended.
	lastAnswers = 500 * time.Millisecond
)

// ListenAddress reads HOST:PORT, or a PORT on loopback.
func ListenAddress(text string) (string, error) {
	if _, err := flags.Between(0, 65535)(text); err == nil {
		return net.JoinHostPort("127.0.0.1", text), nil
	}
	if _, _, err := net.SplitHostPort(text); err != nil {
		return "", errors.New("give a port on loopback such as 8080, HOST:PORT, or :8080 for every interface")
	}
	return text, nil
}

// Listen opens the address of --http.
func Listen(addr string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	return listener, nil
}

// ServeDuring answers requests for as long as work runs.
func (a *App) ServeDuring(ctx context.Context, listener net.Listener, handler http.Handler, work func(context.Context) error) error {
	server := &http.Server{
		Handler: handler, ErrorLog: zap.NewStdLog(a.Log),
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
	a.Log.Info("listening", zap.String("url", "http://"+listener.Addr().String()))
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	both.Go(func() error {
		err := work(ctx)
		closing, cancel := context.WithTimeout(context.Background(), lastAnswers)
		defer cancel()
		_ = server.Shutdown(closing) // Close ends what is left
		return errors.Join(err, server.Close())
	})
	return both.Wait()
}
