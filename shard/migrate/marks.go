package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// In format 2 a producer has a mark in each shard, and the home has those of earlier generations as GENERATION/PRODUCER.

// marks are one producer's.
type marks struct {
	// byShard has them by generation.
	byShard map[int][]wire.ID
	plain   wire.ID
}

// readMarks returns those that are kept for good, by producer. The others are of publishers that end with the upgrade.
func (u *upgrade) readMarks(ctx context.Context, t *topic) (map[string]*marks, error) {
	all := map[string]*marks{}
	of := func(producer string) *marks {
		if all[producer] == nil {
			all[producer] = &marks{byShard: map[int][]wire.ID{}}
		}
		return all[producer]
	}
	set := func(producer string, generation, shard, shards int, position string) {
		m := of(producer)
		if m.byShard[generation] == nil {
			m.byShard[generation] = make([]wire.ID, shards)
		}
		m.byShard[generation][shard], _ = wire.ParseID(position) // it is ticklane's own
	}
	home, err := u.rdb.HGetAll(ctx, t.home("marks")).Result()
	if err != nil {
		return nil, err
	}
	for field, text := range home {
		words := strings.Fields(text)
		prefix, producer, _ := strings.Cut(field, "/")
		switch generation := int(number(prefix)); {
		case len(words) < 2 || words[0] != "0":
		case generation == 0:
			of(field).plain, _ = wire.ParseID(words[1])
		default:
			for _, word := range words[2:] {
				shard, position, _ := strings.Cut(word, "=")
				set(producer, generation, int(number(shard)), int(number(words[1])), position)
			}
		}
	}
	for _, s := range t.allShards() {
		stored, err := u.rdb.HGetAll(ctx, s.key("marks")).Result()
		if err != nil {
			return nil, err
		}
		for producer, text := range stored {
			if position, kept := strings.CutPrefix(text, "0 "); kept {
				set(producer, s.generation, s.number, s.count, position)
			}
		}
	}
	return all, nil
}

func (m *marks) generations() (all log.ByShard) {
	for _, g := range slices.Sorted(maps.Keys(m.byShard)) {
		all = append(all, m.byShard[g])
	}
	return all
}

func (r *rewrite) rewriteMarks(ctx context.Context, t *topic) error {
	all, err := r.readMarks(ctx, t)
	for _, old := range slices.Sorted(maps.Keys(all)) {
		m, producer, w := all[old], old, r.slots[0]
		if name, isSource := strings.CutPrefix(old, "source:"); isSource {
			producer = "source::" + name
		}
		if m.plain != (wire.ID{}) {
			w.add("HSET", w.key(t.path, "producers"), "plain:"+producer, "0 "+m.plain.String())
		}
		var texts []string
		for _, positions := range m.generations() {
			texts = append(texts, log.Marks(positions).String())
		}
		if len(texts) > 0 && err == nil {
			err = w.write(ctx, "HSET", w.key(t.path, "producers"), "by_shard:"+producer, "0 "+strings.Join(texts, ";"))
		}
	}
	return err
}

// A mover's position is its generation and a number of bytes, and then a hash.
const generationShift = 48

// moverOf returns the producer under which a group has moved a shard's records.
func (r *rewrite) moverOf(ctx context.Context, s shard, escapedGroup string) (string, error) {
	renamed, err := optional(r.rdb.HGet(ctx, s.key("group:"+escapedGroup+":progress"), "duplicates"))
	return fmt.Sprintf("outbox:%s:%d:%s", s.topic.meta["frozen_id"], s.number, strconv.FormatInt(number(renamed), 10)), err
}

// findPlainMark looks for a producer in the home of every topic, of either format.
func (r *rewrite) findPlainMark(ctx context.Context, producer string) (mark wire.ID, err error) {
	for _, key := range r.keys {
		field := producer
		if words := strings.Split(key, ":"); len(words) != 4 || words[3] != "marks" && words[3] != "producers" {
			continue
		} else if words[3] == "producers" {
			field = "plain:" + producer
		}
		if text, err := optional(r.rdb.HGet(ctx, key, field)); err != nil || text != "" {
			mark, _ = wire.ParseID(strings.TrimPrefix(text, "0 ")) // zero after an error
			return mark, err
		}
	}
	return mark, nil
}

// marksAt returns a producer's marks at an outbox's destination, whatever format that has by now.
func (r *rewrite) marksAt(ctx context.Context, outbox *topic) (func(producer string) (log.ByShard, wire.ID, error), error) {
	group, name := outbox.path[:strings.LastIndex(outbox.path, "/")+1], outbox.path[strings.LastIndex(outbox.path, "/")+2:]
	to := &topic{homeTag: outbox.homeTag, path: group + name[1:]}
	unescaped, _ := url.QueryUnescape(name) // it is ticklane's own
	if name[0] != '@' {
		to.homeTag, to.path = topology.Tags(unescaped, 1)[0], name
	}
	if _, err := to.read(ctx, r.rdb); err != nil {
		return nil, err
	}
	all, err := r.readMarks(ctx, to)
	if err != nil {
		return nil, err
	}
	if _, err := to.read(ctx, r.rdb); err != nil || to.format() < 3 { // or its old keys may have gone meanwhile
		return func(producer string) (log.ByShard, wire.ID, error) {
			m := cmp.Or(all[producer], &marks{})
			return m.generations(), m.plain, nil
		}, err
	}
	upgraded, err := topology.Open(ctx, transport.Wrap(r.rdb), unescaped, nil)
	if errors.Is(err, fault.ErrNotFound) {
		return func(string) (log.ByShard, wire.ID, error) { return nil, wire.ID{}, nil }, nil
	}
	return func(producer string) (log.ByShard, wire.ID, error) {
		found, old, err := log.ReadMarks(ctx, upgraded, producer)
		if err != nil {
			return nil, wire.ID{}, err
		}
		return old, found.Plain(), nil
	}, err
}
