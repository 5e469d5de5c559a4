package audit

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"
)

const (
	// A frame starts with a version byte, a checksum of 8 bytes and a count of 4.
	frameHead = 13
	// A state starts with a revision of 8 bytes and, while that is small, a version of 1.
	stateHead = 9
)

// Keys returns the keys that match "ticklane:{tag}:" and then pattern, from every master, sorted.
func Keys(ctx context.Context, rdb redis.UniversalClient, pattern string) ([]string, error) {
	var mu sync.Mutex
	var all []string
	list := func(ctx context.Context, master *redis.Client) error {
		keys, err := master.Keys(ctx, "ticklane:{*}:"+pattern).Result()
		mu.Lock()
		defer mu.Unlock()
		all = append(all, keys...)
		return err
	}
	var err error
	switch rdb := rdb.(type) {
	case *redis.ClusterClient:
		err = rdb.ForEachMaster(ctx, list)
	case *redis.Client:
		err = list(ctx, rdb)
	}
	slices.Sort(all)
	return all, err
}

var shardPart = regexp.MustCompile(`:(\d+)\.\d+:`)

// generation returns that of a shard's key, or 0.
func generation(key string) (n int) {
	if found := shardPart.FindStringSubmatch(key); found != nil {
		n, _ = strconv.Atoi(found[1]) // it is digits
	}
	return n
}

func byGeneration(a, b string) int { return generation(a) - generation(b) }

// readTrail visits the records of the output, shard by shard and generation by generation.
func readTrail(ctx context.Context, rdb redis.UniversalClient, topic, group string, visit func(key string, number, count uint64)) error {
	logs, err := Keys(ctx, rdb, topic+"/"+group+"/trail:*:log")
	if err != nil {
		return err
	}
	for _, log := range slices.SortedFunc(slices.Values(logs), byGeneration) {
		for from := "-"; ; {
			entries, err := rdb.XRangeN(ctx, log, from, "+", 500).Result()
			if err != nil {
				return err
			}
			if len(entries) == 0 {
				break
			}
			for _, e := range entries {
				from = "(" + e.ID
				if e.Values["sealed"] != nil {
					continue
				}
				frame, _ := e.Values["f"].(string)
				if err := readFrame([]byte(frame), visit); err != nil {
					return fmt.Errorf("entry %s of %s: %w", e.ID, log, err)
				}
			}
		}
	}
	return nil
}

func readFrame(frame []byte, visit func(key string, number, count uint64)) error {
	if len(frame) < frameHead || frame[0] != 1 || binary.LittleEndian.Uint64(frame[1:]) != xxhash.Sum64(frame[9:]) {
		return errors.New("it is no whole frame of version 1")
	}
	records := reader{rest: frame[frameHead:]}
	for range binary.LittleEndian.Uint32(frame[9:]) {
		head := records.uvarint()
		key := records.take(head >> 1)
		value := reader{rest: records.take(records.uvarint())}
		if head&1 == 1 { // it has extensions
			records.take(records.uvarint())
		}
		number, count := value.uvarint(), value.uvarint()
		if records.short || value.short {
			return errors.New("a record is cut short")
		}
		visit(string(key), number, count)
	}
	if len(records.rest) > 0 {
		return errors.New("bytes follow the last record")
	}
	return nil
}

// A reader takes bytes apart, and remembers whether it ran out of them.
type reader struct {
	rest  []byte
	short bool
}

func (c *reader) uvarint() uint64 {
	value, size := binary.Uvarint(c.rest)
	c.short = c.short || size <= 0
	c.rest = c.rest[max(size, 0):]
	return value
}

func (c *reader) take(size uint64) (taken []byte) {
	c.short = c.short || size > uint64(len(c.rest))
	if !c.short {
		taken, c.rest = c.rest[:size], c.rest[size:]
	}
	return taken
}

// readCounts returns the count in each key's state, in the latest generation.
func readCounts(ctx context.Context, rdb redis.UniversalClient, topic, group string) (map[string]uint64, error) {
	hashes, err := Keys(ctx, rdb, topic+":*group:"+group+":state")
	if err != nil {
		return nil, err
	}
	counts := map[string]uint64{}
	for _, hash := range hashes {
		if generation(hash) < generation(slices.MaxFunc(hashes, byGeneration)) {
			continue
		}
		states, err := rdb.HGetAll(ctx, hash).Result()
		if err != nil {
			return nil, err
		}
		for key, stored := range states {
			var state struct{ Count uint64 }
			if err := json.Unmarshal([]byte(stored[min(stateHead, len(stored)):]), &state); err != nil {
				return nil, fmt.Errorf("the state of %q in %s: %w", key, hash, err)
			}
			counts[key] += state.Count
		}
	}
	return counts, nil
}
