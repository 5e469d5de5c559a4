package engine

import "sync/atomic"

// sizes are those that a member has last seen, of a key's state and of one record's effects. They
// decide how many keys and records it takes on at once, since those could be a thousand times their usual size.
type sizes struct {
	state, effects atomic.Int64
	// frugal is set for good once a full server has had no room for a large commit. All is then frugality times smaller.
	frugal atomic.Bool
}

const frugality = 8

// A state counts as firstGuess bytes until one has been seen.
const firstGuess = 16 << 10

func (s *sizes) scale(bytes int) int {
	if s.frugal.Load() {
		return bytes / frugality
	}
	return bytes
}

// BeFrugal implements [Factory].
func (c *Config[S]) BeFrugal() { c.sizes.frugal.Store(true) }

func (s *sizes) loaded(states []string) {
	bytes := 0
	for _, state := range states {
		bytes += len(state)
	}
	if bytes > 0 { // a new key says nothing of what its state will be
		s.state.Store(int64(bytes / len(states)))
	}
}

// aim is about how many bytes one load or one batch is to have. A load ends at oversize times that.
func (e *engine[S]) aim() int { return e.cfg.sizes.scale(max(2<<20, e.policy.BatchSize<<11)) }

const oversize = 4

func (e *engine[S]) fitting(size *atomic.Int64) int { return max(1, e.aim()/max(1, int(size.Load()))) }

// keysAtOnce returns how many states one load may have.
func (e *engine[S]) keysAtOnce() int { return min(e.policy.Loaded, e.fitting(&e.cfg.sizes.state)) }

// weigh enters the effects of a batch.
func (e *engine[S]) weigh(b *Batch[S]) {
	records, bytes := b.finished.records, b.finished.bytes
	for _, p := range b.parts {
		records, bytes = records+p.records, bytes+p.size
	}
	if records > 0 {
		e.cfg.sizes.effects.Store(int64(bytes / records))
	}
}
