package task

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Run is an ordered group's task in one generation of its slot.
type Run struct {
	Task
	In topology.Generation
}

// Current returns the task in the generation where its group is, as far as this process knows.
func (k Task) Current() Run { return Run{k, k.Group.Generation(k.Slot)} }

func (r Run) own() topology.Space { return r.space.In(r.In.Stamp) }

func (r Run) progressKey() string { return r.own().Key(topology.Progress) }

// LeasesKey returns the key of the hash with the leases of the run's shards.
func (r Run) LeasesKey() string { return r.own().Key(topology.Leases) }

// Pool returns the run's shards as package coordinator knows them.
func (r Run) Pool() coordinator.Pool {
	return coordinator.Pool{Key: r.LeasesKey(), First: r.In.First(), Count: r.In.Count()}
}

// withShardKeys appends the keys of each shard's stream and index of timers.
func (r Run) withShardKeys(keys []string) []string {
	for shard := range r.In.Numbers {
		keys = append(keys, r.In.Stream(shard), r.own().Due(shard))
	}
	return keys
}

// Shard returns one of the run's.
func (r Run) Shard(number int) Shard { return Shard{r, number} }

// A Shard is the part of a task that one lease covers.
type Shard struct {
	Run
	Number int
}

// Stream returns the one that the shard's owner reads.
func (s Shard) Stream() log.Stream { return log.Stream{Generation: s.In, Shard: s.Number} }

// field returns the name of one of the shard's fields in the progress of its run.
func (s Shard) field(name string) string { return strconv.Itoa(s.Number) + ":" + name }

// Parked records and requests lie in sorted sets, by the hash of their key, so that those of any shard are a range.
// A member is that hash and an ID in hex, and then a message, which in a request has its action and a space before it.
const hashDigits, refDigits = 8, 8 + 16 + 16

func refPrefix(r wire.Ref) string {
	return fmt.Sprintf("%08x%016x%016x", uint32(r.Hash), r.ID.Major, r.ID.Minor)
}

func cutRef(member string) (r wire.Ref, rest string) {
	_, _ = fmt.Sscanf(member[:min(len(member), refDigits)], "%8x%16x%16x", &r.Hash, &r.ID.Major, &r.ID.Minor) // a damaged one has no message
	return r, member[min(len(member), refDigits):]
}

// hashBound returns the bound, by lex, before the first member of a shard.
func hashBound(shard, shards int) string {
	if shard == shards {
		return "+"
	}
	return fmt.Sprintf("(%08x", wire.FirstHash(shard, shards))
}

// hashBounds returns those around the members that have a hash.
func hashBounds(hash wire.Hash) (from, to string) {
	from = "(" + refPrefix(wire.Ref{Hash: hash})[:hashDigits]
	return from, from + "\xff"
}

// removeRefs takes members that exist. Those of one hash go together, since they are mostly one range.
func removeRefs(c *resp.Call, key string, refs []wire.Ref) {
	prefixes := make([]string, len(refs))
	for i, r := range refs {
		prefixes[i] = refPrefix(r)
	}
	slices.Sort(prefixes)
	var runs resp.Args
	for first, i := 0, 1; first < len(prefixes); i++ {
		if i == len(prefixes) || prefixes[i][:hashDigits] != prefixes[first][:hashDigits] {
			runs, first = append(runs, strings.Join(prefixes[first:i], "")), i
		}
	}
	script.Write(c, "remove", key, runs...)
}

// A page is smaller than script.Page, and ends at pageBytes, because a message can have a megabyte.
const messagePage, pageBytes = 100, 4 << 20

func rangeCall(key, from, to string) *resp.Call {
	return resp.Command("ZRANGE", key, from, to, "BYLEX", "LIMIT", 0, messagePage)
}

// members yields those of such a set between two bounds.
func (k Task) members(ctx context.Context, part topology.Part, from, to string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for more := true; more; {
			call := rangeCall(k.Key(part), from, to)
			call.Limit = pageBytes
			page, err := k.Topic.Do(ctx, call)
			if err != nil {
				yield("", err)
			}
			for member := range page.Items() {
				if !yield(member.Text(), nil) {
					return
				}
				from = "(" + member.Text()[:min(len(member.Text()), refDigits)] + "\xff"
			}
			more = page.Len() == messagePage || call.Cut
		}
	}
}

func decodeMessage(stored string) (wire.Message, error) {
	m, err := wire.DecodeMessage(stored)
	if err != nil {
		return m, fault.CorruptError{Err: err}
	}
	return m, nil
}

func decodeParked(member string) (wire.Message, error) {
	return decodeMessage(member[min(len(member), refDigits):])
}

func (k Task) parked(ctx context.Context, from, to string) iter.Seq2[wire.Message, error] {
	return func(yield func(wire.Message, error) bool) {
		for member, err := range k.members(ctx, topology.Parked, from, to) {
			var m wire.Message
			if err == nil {
				m, err = decodeParked(member)
			}
			if !yield(m, err) {
				return
			}
		}
	}
}

func (s Shard) bounds() (from, to string) {
	return hashBound(s.Number, s.In.Shards), hashBound(s.Number+1, s.In.Shards)
}

// Parked yields the shard's parked records.
func (s Shard) Parked(ctx context.Context) iter.Seq2[wire.Message, error] {
	from, to := s.bounds()
	return s.parked(ctx, from, to)
}

// ParkedOf yields those of a key, by their IDs.
func (k Task) ParkedOf(ctx context.Context, key string) iter.Seq2[wire.Message, error] {
	return func(yield func(wire.Message, error) bool) {
		from, to := hashBounds(wire.HashOf(key))
		for m, err := range k.parked(ctx, from, to) {
			if (err != nil || string(m.Key) == key) && !yield(m, err) {
				return
			}
		}
	}
}

// Checkpoint returns how far the shard is committed.
func (s Shard) Checkpoint(ctx context.Context) (wire.Position, error) {
	stored, err := s.Topic.Do(ctx, resp.Command("HGET", s.progressKey(), log.CheckpointField(s.Number)))
	at, _ := wire.CutPosition(stored.Text())
	return at, err
}

// LoadParked returns the messages of each span, in one round trip.
func (k Task) LoadParked(ctx context.Context, spans []wire.ParkedSpan) ([][]wire.Message, error) {
	calls, found := make([]*resp.Call, len(spans)), make([][]wire.Message, len(spans))
	for i, s := range spans {
		hash := wire.HashOf(s.Key)
		from, to := refPrefix(wire.Ref{Hash: hash, ID: s.First}), refPrefix(wire.Ref{Hash: hash, ID: s.Last})
		calls[i] = resp.Command("ZRANGE", k.Key(topology.Parked), "["+from, "("+to+"\xff", "BYLEX")
	}
	if err := k.Topic.Run(ctx, calls...); err != nil {
		return nil, fmt.Errorf("load parked records: %w", err)
	}
	for i, c := range calls {
		for member := range c.Reply.Items() {
			m, err := decodeParked(member.Text())
			if err != nil {
				return nil, err
			} else if spans[i].Has(&m) { // another key can have the same hash
				found[i] = append(found[i], m)
			}
		}
	}
	return found, nil
}

func (s Shard) addParked(c *resp.Call, ch *wire.Changes) {
	members := make(resp.Args, 0, 2*len(ch.Park))
	for i := range ch.Park {
		members.Add("0", parkedMember(&ch.Park[i]))
	}
	removeRefs(c, s.Key(topology.Parked), ch.Unpark)
	script.Write(c, "ZADD", s.Key(topology.Parked), members...)
	removeRefs(c, s.Key(topology.Requests), ch.Answered)
}

func parkedMember(m *wire.Message) []byte { return append([]byte(refPrefix(m.Ref())), m.Encode()...) }
