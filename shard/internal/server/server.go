// Package server asks Redis about itself, and about what its user may do.
package server

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ticklane/ticklane/coordinator/resp"
)

// A Server is what one master says of itself.
type Server struct {
	Addr string
	// Info has the fields of INFO, unless Err says why not.
	Info map[string]string
	Err  error

	client resp.Client
}

// Describe asks some masters, and returns them by address.
func Describe(ctx context.Context, masters map[string]resp.Client) []Server {
	var asking sync.WaitGroup
	servers := make([]Server, len(masters))
	for i, addr := range slices.Sorted(maps.Keys(masters)) {
		asking.Go(func() { servers[i] = describe(ctx, masters[addr], addr) })
	}
	asking.Wait()
	return servers
}

func describe(ctx context.Context, client resp.Client, addr string) Server {
	info, err := resp.Do(ctx, client, resp.CommandAt("", "INFO"))
	s := Server{Addr: addr, Info: map[string]string{}, Err: err, client: client}
	for line := range strings.Lines(info.Text()) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			s.Info[name] = value
		}
	}
	return s
}

// Number returns a field of Info, or 0.
func (s Server) Number(field string) int64 { return resp.Number(s.Info[field]) }

// Snapshots returns the server's schedule of snapshots, which is "" for none.
func (s Server) Snapshots(ctx context.Context) (string, error) {
	config, err := resp.Do(ctx, s.client, resp.CommandAt("", "CONFIG", "GET", "save"))
	return config.Field("save").Text(), err
}
