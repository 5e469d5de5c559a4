//go:build unix

package chaos_test

import (
	"slices"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// failOver returns a fault that promotes a replica which lacks acknowledged records, and all that happens
// meanwhile. Each producer with a slot there must be told so.
func failOver(meanwhile func(*job)) func(*job) func() {
	return func(j *job) func() {
		pair, promote, struck := j.someMaster()
		pair.Sever(j)
		reported := map[*job]int64{}
		for _, each := range struck {
			reported[each] = each.producer.losses.Load()
			// The batch that is in flight may have reached the replica.
			for range 2 {
				sent := each.producer.sent.Load()
				redistest.Eventually(j, "a batch is acknowledged", func() bool { return each.producer.sent.Load() > sent })
			}
		}
		meanwhile(j)
		rejoin := promote()
		j.rollbacks++
		for each, before := range reported {
			redistest.Eventually(j, "the publisher reports the loss", func() bool { return each.producer.losses.Load() > before })
		}
		j.awaitWork()
		rejoin()
		return nothing
	}
}

// reshardAndFailOver has the replica stop at some step of a reshard.
func reshardAndFailOver(j *job) func() {
	crossed := reshard(j)
	return failOver(func(*job) { crossed() })(j)
}

// someMaster returns one that has a slot of the job, with what replaces it and all jobs that have a slot there.
func (j *job) someMaster() (pair redistest.Pair, promote func() (rejoin func()), jobs []*job) {
	if sentinels(j.deployment) {
		return j.sentinels.Pair, func() func() { return j.sentinels.FailOver(j) }, j.jobs
	}
	i := j.cluster.MasterOf(j, pick(j.rng, j.heads()))
	for _, each := range j.jobs {
		if slices.ContainsFunc(each.heads(), func(key string) bool { return j.cluster.MasterOf(j, key) == i }) {
			jobs = append(jobs, each)
		}
	}
	return j.cluster.Pair(i), func() func() { return j.cluster.FailOver(j, i) }, jobs
}
