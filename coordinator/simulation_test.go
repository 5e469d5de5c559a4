package coordinator

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
)

// A seed fixes the faults and the delays. Go's scheduler still orders what
// happens at one instant, so a failure may take a few runs of its seed to recur.
var (
	firstSeed = flag.Uint64("sim.seed", 1, "the simulation's first seed")
	seedCount = flag.Uint64("sim.seeds", 20, "how many seeds to simulate; every 100th, from 20 on, has 200 members")
)

const simTTL = time.Second

var (
	errTwoCommitters = errors.New("two committers")
	errUnsettled     = errors.New("not settled")
)

func TestSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		if err := simulate(t, &simulation{seed: seed}); err != nil {
			t.Fatalf("-sim.seed %d: %v", seed, err)
		}
	}
}

func TestSimulationCatchesFaultyDesigns(t *testing.T) {
	if err := simulate(t, &simulation{seed: 1, unfenced: true}); !errors.Is(err, errTwoCommitters) {
		t.Errorf("without the fence: %v, want %v", err, errTwoCommitters)
	}
	if err := simulate(t, &simulation{seed: 1, restless: true}); !errors.Is(err, errUnsettled) {
		t.Errorf("with owners that never rest: %v, want %v", err, errUnsettled)
	}
}

// A simulation runs real members on a model, in fake time.
type simulation struct {
	seed               uint64
	unfenced, restless bool // deliberate defects

	*model
	rng     *rand.Rand
	running sync.WaitGroup
	joined  int
	members []simMember

	// The model's lock guards these.
	loads   []int // calls of Work that have loaded each shard
	commits []int
	err     error
}

type simMember struct {
	*modelBackend
	stop context.CancelFunc
}

func simulate(t *testing.T, s *simulation) (err error) {
	// One thread makes runs more alike. With more, the race detector can crash on a bubble's timers.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(t *testing.T) {
		s.rng = rand.New(rand.NewPCG(s.seed, 0))
		members, shards, faults := 2+s.rng.IntN(10), 1+s.rng.IntN(64), 60
		if s.seed%100 == 20 {
			members, shards, faults = 200, 1024, 12
		}
		s.model, s.loads, s.commits = newModel(shards, simTTL), make([]int, shards), make([]int, shards)
		ctx, stop := context.WithCancel(t.Context())
		for range members {
			s.join(ctx)
		}
		for range faults {
			<-time.After(s.upTo(simTTL / 3))
			s.fault(ctx)
		}
		<-time.After(5 * simTTL) // two for the last fault to end, and three to recover
		unsettled := s.checkSettled()
		stop()
		s.running.Wait()
		err = errors.Join(s.err, unsettled)
	})
	return err
}

func (s *simulation) upTo(d time.Duration) time.Duration {
	return time.Duration(s.rng.Int64N(int64(d)))
}

func (s *simulation) join(ctx context.Context) {
	s.joined++
	ctx, stop := context.WithCancel(ctx)
	b := s.connect(fmt.Sprintf("%03d-%d", s.rng.IntN(1000), s.joined), s.rng.Uint64())
	s.members = append(s.members, simMember{b, stop})
	// A member's clock runs up to 30 % fast or slow, which scales all its periods.
	cfg := testConfig(len(s.leases), simTTL*7/10+s.upTo(simTTL*6/10))
	cfg.Logger = zap.NewNop()
	s.running.Go(func() {
		err := newMember(b.id, cfg, b, s.work(b)).run(ctx)
		s.locked(func() { s.err = errors.Join(s.err, err) })
	})
}

func (s *simulation) fault(ctx context.Context) {
	kind, i, span := s.rng.IntN(16), s.rng.IntN(len(s.members)), s.upTo(2*simTTL)
	m := s.members[i]
	if kind < 3 {
		s.join(ctx)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case kind < 6 && len(s.members) > 1: // it is stopped, or crashes
		m.dead = kind > 3
		if m.dead {
			delete(s.subscribers, m.id)
		}
		m.stop()
		s.members = slices.Delete(s.members, i, i+1)
	case kind < 9:
		m.frozenTil = time.Now().Add(span)
	case kind < 12:
		m.lossyTil = time.Now().Add(span)
	case kind < 14:
		s.unsubscribe(m, span)
	case kind < 15: // Redis's clock jumps
		s.skew += span - simTTL
	default: // Redis restarts empty
		clear(s.roster)
		clear(s.leases)
		for _, m := range s.members {
			s.unsubscribe(m, s.upTo(simTTL))
		}
	}
}

func (s *simulation) unsubscribe(m simMember, span time.Duration) {
	delete(s.subscribers, m.id)
	time.AfterFunc(span, func() { s.locked(m.subscribe) })
}

// work loads a shard and commits to it until it is told to stop or is fenced.
// The check knows nothing of tokens: only the last to load may commit.
func (s *simulation) work(b *modelBackend) Work {
	return func(ctx context.Context, lease Lease) error {
		load, fenced := 0, false
		commit := func() {
			fenced = !s.unfenced && s.leases[lease.Number].token != lease.Token
			if fenced {
				return
			}
			if load == 0 {
				s.loads[lease.Number]++
				load = s.loads[lease.Number]
			}
			if load != s.loads[lease.Number] && s.err == nil {
				s.err = fmt.Errorf("%w on shard %d: %s was superseded", errTwoCommitters, lease.Number, lease.Member)
			}
			s.commits[lease.Number]++
		}
		for b.call(commit) == nil && !fenced && !s.restless {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-lease.Handover:
				return nil
			case <-time.After(simTTL / 4):
			}
		}
		return nil
	}
}

// checkSettled watches for a TTL: shares must be even, no lease may change and
// every shard must commit.
func (s *simulation) checkSettled() error {
	var leases []modelLease
	var commits []int
	s.locked(func() { leases, commits = slices.Clone(s.leases), slices.Clone(s.commits) })
	<-time.After(simTTL)
	s.mu.Lock()
	defer s.mu.Unlock()
	held := map[string]int{}
	for shard, l := range s.leases {
		if l.token != leases[shard].token || s.commits[shard] == commits[shard] {
			return fmt.Errorf("%w: shard %d moved or stood still", errUnsettled, shard)
		}
		held[l.member]++
	}
	for _, m := range s.members {
		if n, share := held[m.id], len(leases)/len(s.members); n != share && n != share+1 {
			return fmt.Errorf("%w: %s holds %d shards, and a share is %d", errUnsettled, m.id, n, share)
		}
	}
	return nil
}
