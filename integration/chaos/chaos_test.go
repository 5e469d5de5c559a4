//go:build unix

package chaos_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// A seed fixes the faults, their victims and the pauses. What a process is
// doing when it is struck is up to the machine.
var (
	seed = flag.Uint64("chaos.seed", 1, "the seed of the schedule")
	long = flag.Bool("chaos.long", false, "go on for at least -chaos.faults and -chaos.ticks")

	longFaults = flag.Int("chaos.faults", 500, "the faults of a long run")
	longTicks  = flag.Int("chaos.ticks", 50_000_000, "the ticks of a long run")
)

const (
	shards = 6
	// slots are those of a topic on the Cluster.
	slots   = 3
	members = 3
	lease   = time.Second
	// perFault records at least are sent as a fault strikes. Little load follows the clock, lest a slow machine fall behind.
	perFault = 1500
)

func TestMain(m *testing.M) { fleet.Main(m) }

func TestChaos(t *testing.T) {
	if *long {
		redistest.Patience = 10 * time.Minute // it may run at a low priority, beside other work
	}
	for i, layout := range layouts {
		t.Run(layout.name, func(t *testing.T) {
			t.Parallel()
			t.Logf("-chaos.seed %d", *seed)
			r := &run{T: t, rng: rand.New(rand.NewPCG(*seed, uint64(i))), deployment: layout.start(t)}
			if *long {
				r.minFaults, r.minRecords = *longFaults/len(layouts)+1, *longTicks/len(layouts)+1
			}
			r.rdb = r.connect(r.address)
			r.jobs = []*job{r.relaying(), r.evaluating()}
			r.torment()
			for _, j := range r.jobs {
				j.finish()
			}
		})
	}
}

// A run is the jobs on one deployment, and what strikes them.
type run struct {
	*testing.T
	deployment
	rng  *rand.Rand
	rdb  redis.UniversalClient // no link lies on its way
	jobs []*job

	// A run strikes each fault once, and then goes on until it has reached these.
	minFaults, minRecords int
	// rollbacks counts the failovers that have lost writes.
	rollbacks int
	// due is how many records each producer should have sent by now, so that they
	// are spread over all faults.
	due atomic.Int64
}

// torment strikes the faults. Half of them last through the next one.
func (r *run) torment() {
	deck := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.needs != nil && !f.needs(r.deployment) })
	r.rng.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	var pool []fault
	for _, f := range deck {
		pool = append(pool, slices.Repeat([]fault{f}, f.weight)...)
	}

	began, struck, n := time.Now(), map[string]int{}, 0
	lingering := nothing
	for ; n < len(deck) || n < r.minFaults || slices.ContainsFunc(r.jobs, (*job).wantsMore); n++ {
		f := pick(r.rng, pool)
		if n < len(deck) {
			f = deck[n]
		}
		j := pick(r.rng, r.jobs)
		r.due.Store(int64(n+1) * int64(max(perFault, r.minRecords/max(r.minFaults, 1)+1)))
		r.awaitWork()
		r.Logf("%6.1f s  fault %d: %s (%s)", time.Since(began).Seconds(), n+1, f.name, j.group)
		mend := f.strike(j)
		struck[f.name]++
		r.awaitWork()
		lingering()
		lingering = mend
		if r.rng.IntN(2) == 0 {
			lingering = nothing
			mend()
		}
	}
	lingering()
	r.Logf("%d faults in %v: %v", n, time.Since(began).Round(time.Second), struck)
}

// awaitWork returns at some moment after every job has shown that it is alive.
func (r *run) awaitWork() {
	for _, j := range r.jobs {
		j.wantAlive()
		j.AwaitProgress(1)
	}
	<-time.After(time.Duration(r.rng.IntN(100)) * time.Millisecond)
}

func (r *run) connect(to fleet.Address) redis.UniversalClient {
	rdb := to.Client()
	r.Cleanup(func() { _ = rdb.Close() })
	return rdb
}

// path returns a way to the deployment for one client. It has a link only if
// the server is standalone, since the others tell clients where to connect.
func (r *run) path() (fleet.Address, *redistest.Link) {
	if r.server == nil {
		return r.address, nil
	}
	link := redistest.NewLink(r, r.server.Addr)
	return fleet.At(link.Addr), link
}

func (r *run) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }
