package task

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var finishScript = script.New(scripts, "finish")

// indexPage is how many keys of an index of timers one script enters in the next generation's.
const indexPage = 4000

// A Retry repeats a call for as long as that is worth it.
type Retry func(call func() error) error

// Finish ends a shard whose sealed stream is committed to its end. It leaves the next generation its
// counts and its index of timers, and moves the group there if it is the last of the slot's shards to end.
func (s *Session) Finish(ctx context.Context, retry Retry) error {
	if err := retry(func() error { return s.Sync(ctx) }); err != nil {
		return err
	}
	later := s.In.Later()
	if len(later) == 0 {
		return fault.ErrRewound
	}
	next, timerCounts := Run{s.Task, later[0]}, map[int]int{}
	for first, more := 0, true; more; first += indexPage {
		var index map[int]resp.Args
		err := retry(func() (err error) {
			index, more, err = s.readIndex(ctx, next, first, timerCounts)
			return err
		})
		if err != nil {
			return err
		}
		c := s.finishCall(next, !more, func(c *resp.Call) {
			for _, shard := range slices.Sorted(maps.Keys(index)) {
				script.Write(c, "ZADD", next.own().Due(shard), index[shard]...)
			}
			if !more {
				s.bequeath(c, next, timerCounts)
			}
		})
		if err := retry(func() error { return outdatedIfStale(s.Topic.Run(ctx, c)) }); err != nil {
			return err
		}
		s.commits++
	}
	s.Finished = true
	return nil
}

func outdatedIfStale(err error) error {
	if errors.Is(err, fault.ErrStale) {
		return fault.ErrFenced
	}
	return err
}

// readIndex sorts a page of the shard's index by the next generation's shards, and adds up its keys' timers for each.
func (s *Session) readIndex(ctx context.Context, next Run, first int, timerCounts map[int]int) (index map[int]resp.Args, more bool, err error) {
	page, err := s.Topic.Do(ctx, resp.Command("ZRANGE", s.own().Due(s.Number), first, first+indexPage-1, "WITHSCORES"))
	var keys []string
	var scores []int64
	for key, score := range page.Pairs() {
		keys, scores = append(keys, key), append(scores, score.Int())
	}
	var stored []string
	if err == nil {
		_, stored, err = s.Load(ctx, keys, false, true, 0)
	}
	if err != nil {
		return nil, false, err
	}
	index = map[int]resp.Args{}
	for i, key := range keys {
		if stored[i] != "" {
			shard := wire.HashOf(key).Among(next.In.Shards)
			timers, _ := wire.DecodeTimers(stored[i]) // its next owner tells of what cannot be read
			index[shard], timerCounts[shard] = append(index[shard], scores[i], &keys[i]), timerCounts[shard]+max(len(timers), 1)
		}
	}
	return index, len(keys) == indexPage, nil
}

// bequeath gives the shard's counts to the first of the next generation that shares keys with it.
func (s *Session) bequeath(c *resp.Call, next Run, timerCounts map[int]int) {
	heir, total := next.Shard(s.Number*next.In.Shards/s.In.Shards), s.counts.plus(s.inherited)
	for _, kind := range []int{handled, duplicates, lost, refused} {
		script.Write(c, "HINCRBY", next.progressKey(), heir.field(countNames[kind]), total[kind])
	}
	for _, shard := range slices.Sorted(maps.Keys(timerCounts)) {
		script.Write(c, "HINCRBY", next.progressKey(), next.Shard(shard).field(countNames[timers]), timerCounts[shard])
	}
}

// Inherit gives the shard of a new group a count of records that were lost before it began.
func (s Shard) Inherit(ctx context.Context, lostBefore int64) error {
	return s.repair(ctx, nil, func(c *resp.Call) { script.Write(c, "HINCRBY", s.progressKey(), s.field(countNames[lost]), lostBefore) })
}

func (s *Session) finishCall(next Run, isLast bool, addWrites func(*resp.Call)) *resp.Call {
	field, place := s.Group.Place(s.In)
	_, nextPlace := s.Group.Place(next.In)
	succession := string(s.In.Stamp) + ":" + strconv.Itoa(s.In.Shards) + " " + string(next.In.Stamp)
	c := finishScript.Call([]string{s.MetaKey(), s.NewsKey(), log.HeadKey(s.Slot), s.LeasesKey(), s.progressKey(), s.own().Due(s.Number)},
		field, place, nextPlace, s.Topic.GenerationsField(), succession, topology.NewVersion(),
		s.Number, s.name, s.token, s.receipt(s.commits), s.receipt(s.commits+1), isLast, s.In.Count())
	c.Args.AddList(func() { addWrites(c) })
	return c
}
