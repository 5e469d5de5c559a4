package member

import (
	"context"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/compete"
)

func (m *member) compete(ctx context.Context, paused bool) error {
	c := m.cfg
	return compete.Run(ctx, &compete.Config{
		Name: c.Name, Engines: c.Engines, Policy: c.Policy, Decode: m.decode, Paused: paused,
		Count: c.Count, Block: c.Block, ClaimAfter: c.ClaimAfter, Lease: c.Lease, Linger: c.FetchLinger,
		CallGrace: m.callGrace(), CommitGrace: m.commitGrace(), Retrier: m.retrier, Report: c.Report,
		Connect: func() (resp.Client, func()) {
			conn := c.Connect()
			return conn.Client, conn.Close
		},
	}, m.group)
}
