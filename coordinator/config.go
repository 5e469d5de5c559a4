package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
)

// DefaultTTL is how long a silent member keeps its shards unless Config says otherwise.
const DefaultTTL = 2 * time.Second

const (
	minTTL  = 100 * time.Millisecond
	maxName = 256

	// maxBeat bounds how late a member notices that another is gone.
	maxBeat = 250 * time.Millisecond
	// maxRenew bounds how late a member notices that it has lost a lease.
	maxRenew = time.Second
	// maxCall bounds the wait for a reply, however long the lease is.
	maxCall = 5 * time.Second
	// minWorkInterval paces a Work that keeps returning at once.
	minWorkInterval = 25 * time.Millisecond
)

// Config describes one member. All members of a group must agree on Roster, and soon on Pools.
type Config struct {
	// Roster is the key of the hash that lists the live members. They use the
	// Pub/Sub channels Roster and Roster+":"+ID if they may.
	Roster string
	// Pools returns the shards to be shared, up to 1,024 in a pool, and a channel that is closed when they
	// may have changed. Those that leave the list are handed over to nobody. It must not wait.
	Pools func() (pools []Pool, changed <-chan struct{})
	// Name labels the member for people. It need not be unique.
	Name string
	// TTL is how long the member may be silent before its shards are taken.
	// Zero means DefaultTTL; the least is 100 ms.
	TTL time.Duration
	// Logger is told when shards move. Nil means zap.L().
	Logger *zap.Logger
}

func (c Config) withDefaults() (Config, error) {
	c.TTL = cmp.Or(c.TTL, DefaultTTL)
	c.Logger = cmp.Or(c.Logger, zap.L())
	switch {
	case c.Roster == "" || c.Pools == nil:
		return c, errors.New("a member needs a Roster key and Pools")
	case c.TTL < minTTL:
		return c, fmt.Errorf("the lease (%v) must be at least %v", c.TTL, minTTL)
	case len(c.Name) > maxName:
		return c, fmt.Errorf("the member's name has %d bytes; the limit is %d", len(c.Name), maxName)
	}
	return c, nil
}

// renewEvery leaves room for renewals to fail before the lease is in doubt: one
// that fails is tried again at each heartbeat.
func (c Config) renewEvery() time.Duration { return min(c.TTL/3, maxRenew) }

func (c Config) beatEvery() time.Duration { return min(c.TTL/8, maxBeat) }

func (c Config) callTimeout() time.Duration { return min(c.TTL/2, maxCall) }

// trustFor is how long after asking for a lease the member relies on it.
func (c Config) trustFor() time.Duration { return c.TTL - c.TTL/10 }
