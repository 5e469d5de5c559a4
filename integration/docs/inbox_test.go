//go:build unix

package docs_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// An inbox accepts every request, and keeps a line for each with its method, path and authorization, and then its body.
type inbox struct {
	mu       sync.Mutex
	requests strings.Builder
}

func (in *inbox) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a client may be stopped halfway
	in.mu.Lock()
	defer in.mu.Unlock()
	fmt.Fprintf(&in.requests, "%s %s %s %q\n", r.Method, r.URL.Path, r.Header.Get("Authorization"), body)
}

func (in *inbox) String() string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.requests.String()
}
