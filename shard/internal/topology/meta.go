package topology

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
)

// Format is the one that this build stores and reads.
const Format = 3

// A slotMeta is the hash "meta" of one slot. It is never changed in place.
type slotMeta struct {
	// version is new at each change, which is made only if it still is what the change rests on.
	version string
	wishes  wishes
	// generations are those of the topic and of each output, by path and oldest first. The last is open.
	generations map[string][]layout
	// places has the generation in which each ordered group is, by path.
	places map[string]Stamp
}

// A layout is a generation's number of shards, in all slots together.
type layout struct {
	stamp  Stamp
	shards int
}

const (
	formatField, versionField = "format", "version"
	// Beside the wishes, a path has these two. They are the slot's own.
	generationsKind, placeKind = "generations", "at"
)

func decodeMeta(fields map[string]string) (*slotMeta, error) {
	m := &slotMeta{version: fields[versionField], wishes: wishes{}, generations: map[string][]layout{}, places: map[string]Stamp{}}
	switch format := resp.Number(fields[formatField]); {
	case len(fields) > 0 && format < Format:
		return nil, fault.ErrOldFormat
	case format > Format:
		return nil, fault.FatalError{Err: fmt.Errorf("it is stored in format %d, and this build reads only format %d", format, Format)}
	}
	for field, text := range fields {
		path, kind, named := strings.Cut(field, " ")
		stamp, value, _ := strings.Cut(text, " ")
		switch {
		case kind == generationsKind:
			m.generations[path] = decodeLayouts(text)
		case kind == placeKind:
			m.places[path] = Stamp(stamp)
		case named:
			m.wishes[subject{path, kind}] = wish{Stamp(stamp), value}
		}
	}
	return m, nil
}

func decodeLayouts(text string) (layouts []layout) {
	for word := range strings.FieldsSeq(text) {
		stamp, shards, _ := strings.Cut(word, ":")
		layouts = append(layouts, layout{Stamp(stamp), min(max(1, int(resp.Number(shards))), MaxShards)})
	}
	return layouts
}

// encode returns all fields but the format and the version.
func (m *slotMeta) encode() map[string]string {
	fields := map[string]string{}
	for s, one := range m.wishes {
		fields[s.path+" "+s.kind] = string(one.stamp) + " " + one.value
	}
	for path, layouts := range m.generations {
		words := make([]string, len(layouts))
		for i, l := range layouts {
			words[i] = string(l.stamp) + ":" + strconv.Itoa(l.shards)
		}
		fields[path+" "+generationsKind] = strings.Join(words, " ")
	}
	for path, stamp := range m.places {
		fields[path+" "+placeKind] = string(stamp) + " " + string(m.wishes.incarnation(path))
	}
	return fields
}

// following returns what m is once it has followed some wishes, which include its own.
func (m *slotMeta) following(w wishes, isHome bool) *slotMeta {
	next := &slotMeta{version: m.version, wishes: w, generations: map[string][]layout{}, places: map[string]Stamp{}}
	kept := func(path string) bool { return m.wishes.incarnation(path) == w.incarnation(path) }
	for _, path := range append(w.paths(shardsWish), w.paths(outputWish)...) {
		var layouts []layout
		if kept(path) {
			layouts = m.generations[path]
		}
		if wanted := w.layout(path); len(layouts) == 0 || layouts[len(layouts)-1].stamp != wanted.stamp {
			layouts = append(layouts[:len(layouts):len(layouts)], wanted)
		}
		if isHome || w.spread(path) != inHome {
			next.generations[path] = layouts
		}
	}
	for _, path := range w.paths(groupWish) {
		topic, _ := split(path)
		switch layouts := next.generations[topic]; {
		case w.mode(path) != Ordered || len(layouts) == 0:
		case kept(path) && m.places[path] != "":
			next.places[path] = m.places[path]
		default:
			next.places[path] = layouts[0].stamp
		}
	}
	return next
}

// equal reports whether two differ at most in their versions.
func (m *slotMeta) equal(other *slotMeta) bool { return maps.Equal(m.encode(), other.encode()) }
