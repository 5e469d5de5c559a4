package engine

import "github.com/ticklane/ticklane/shard/internal/wire"

// A key with a state and no timer has one of the engine's own, which deletes the state.

func (c *cell[S]) expires() bool { return len(c.timers) == 1 && c.timers[0].Name == wire.Expiry }

func (c *Call) arrived() wire.Micros {
	return wire.Arrived(wire.MicrosOf(c.time), wire.Micros(c.id.Major))
}

// expireAfter replaces the timer of a key that has been quiet since a time, or removes it if the key needs none.
func (e *engine[S]) expireAfter(c *cell[S], since wire.Micros) {
	timers := c.timers.Without(wire.Expiry)
	if len(timers) == 0 && e.policy.StateTTL > 0 && !c.deleted && !e.cfg.Codec.stateless {
		timers = wire.Timers{{Name: wire.Expiry, At: e.expiryOf(since), Number: uint64(since)}}
	}
	if len(timers) > 0 && timers[0].Name == wire.Expiry || len(timers) != len(c.timers) {
		e.setTimers(c, timers)
	}
}

func (e *engine[S]) expiryOf(since wire.Micros) wire.Micros {
	return since + wire.Micros(e.policy.StateTTL.Microseconds())
}

// expire is for that timer once it is due. The state stays if a member with a shorter time has set it.
func (e *engine[S]) expire(c *cell[S]) {
	since := wire.Micros(c.timers[0].Number)
	if e.policy.StateTTL > 0 && e.expiryOf(since) <= c.timers[0].At {
		c.deleted, *c.state = true, *new(S)
		e.touchState(c)
	}
	e.expireAfter(c, since)
}
