package audit

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"
)

const (
	// A frame starts with a version byte, a checksum of 8 bytes, a count of 4 and the records' size in 4.
	frameHead = 17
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

// readTrail visits the records of the output, slot by slot. There the names of generations sort by age.
func readTrail(ctx context.Context, rdb redis.UniversalClient, topic, group string, visit func(key string, number, count uint64)) error {
	logs, err := Keys(ctx, rdb, topic+"/"+group+"/trail:log:*")
	if err != nil {
		return err
	}
	for _, log := range logs {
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
	if len(frame) < frameHead || frame[0] != 2 || binary.LittleEndian.Uint64(frame[1:]) != xxhash.Sum64(frame[9:]) {
		return errors.New("it is no whole frame of version 2")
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

func (r *reader) uvarint() uint64 {
	value, size := binary.Uvarint(r.rest)
	r.short = r.short || size <= 0
	r.rest = r.rest[max(size, 0):]
	return value
}

func (r *reader) take(size uint64) (taken []byte) {
	r.short = r.short || size > uint64(len(r.rest))
	if !r.short {
		taken, r.rest = r.rest[:size], r.rest[size:]
	}
	return taken
}

// readCounts returns the count in each key's state.
func readCounts(ctx context.Context, rdb redis.UniversalClient, topic, group string) (map[string]uint64, error) {
	hashes, err := Keys(ctx, rdb, topic+":group:"+group+":state")
	if err != nil {
		return nil, err
	}
	counts := map[string]uint64{}
	for _, hash := range hashes {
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
