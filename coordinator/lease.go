package coordinator

import (
	"context"
	"errors"
	"time"
)

// ErrLeaseInDoubt is the cause with which a [Work]'s context is cancelled when
// its lease was taken, or could not be renewed in time.
var ErrLeaseInDoubt = errors.New("the shard's lease is in doubt")

// A Lease is one member's right to one shard, for one call of [Work].
type Lease struct {
	Shard
	// Member is the random ID of the member that holds the lease.
	Member string
	// Token is the random value with which the shard's field in its pool begins. Fence on it:
	// a failover can repeat an Epoch, but never a Token.
	Token string
	// Epoch counts the shard's leases, for people to read.
	Epoch int64
	// Handover is closed when the shard should go to another member. The lease
	// is renewed until Work returns, so there is time to finish and commit.
	Handover <-chan struct{}
}

// Work serves one shard. When ctx is cancelled the lease is lost or in doubt,
// and Work should return at once. If it returns nil, or ctx's error or cause,
// while the shard is still this member's, it is called again with a fresh lease,
// at most every 25 ms. Any other error makes the member hand over all its
// shards, and [Run] returns that error.
//
// Calls for different shards run concurrently; those for one shard never do.
type Work func(ctx context.Context, lease Lease) error

// A workCall is a running call of Work.
type workCall struct {
	token    string
	cancel   context.CancelCauseFunc
	expiry   *time.Timer // cancels the call unless a renewal comes first
	handover chan struct{}
	leaving  bool
}

// serve calls work, and returns its error if that is a failure.
func serve(ctx context.Context, work Work, lease Lease) error {
	pace := time.After(minWorkInterval)
	err := work(ctx, lease)
	doubted := ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, ErrLeaseInDoubt))
	if err != nil && !doubted {
		return err
	}
	select {
	case <-pace:
	case <-lease.Handover:
	}
	return nil
}

func (c *workCall) handOver() {
	if !c.leaving {
		c.leaving = true
		close(c.handover)
	}
}

// ended reports that a call of Work has returned.
type ended struct {
	shard Shard
	err   error
}
