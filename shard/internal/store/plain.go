package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var routeScript = newScript("route", "dead", "plain")

// CheckPlain refuses a key of the topic's name that is no stream.
func (t *Topic) CheckPlain(ctx context.Context) error {
	if t.IsOutput {
		return nil
	}
	return t.explainType(t.rdb.XLen(ctx, t.Name).Err())
}

// LastEntry returns the ID of the plain stream's last entry, or zero.
func (t *Topic) LastEntry(ctx context.Context) (wire.ID, error) {
	last, err := t.rdb.XRevRangeN(ctx, t.Name, "+", "-", 1).Result()
	if err != nil || len(last) == 0 {
		return wire.ID{}, t.explainType(err)
	}
	return wire.ParseID(last[0].ID)
}

// explainType names the key that Redis's error for a wrong type does not.
func (t *Topic) explainType(err error) error {
	if !wrongType(err) {
		return err
	}
	return fmt.Errorf("the Redis key %q must be a stream or absent; rename it, or use another topic: %w", t.Name, err)
}

// wrongType looks past the start of the reply, where miniredis names the script.
func wrongType(err error) bool {
	reply, ok := errors.AsType[redis.Error](err)
	return ok && strings.Contains(reply.Error(), "WRONGTYPE ")
}

// redisGroups returns Redis's own consumer groups on the plain stream.
func (t *Topic) redisGroups(ctx context.Context) ([]redis.XInfoGroup, error) {
	if n, err := t.rdb.Exists(ctx, t.Name).Result(); err != nil || n == 0 {
		return nil, err
	}
	groups, err := t.rdb.XInfoGroups(ctx, t.Name).Result()
	return groups, t.explainType(err)
}

func (t *Topic) hasRedisGroup(ctx context.Context, name string) (bool, error) {
	groups, err := t.redisGroups(ctx)
	return slices.ContainsFunc(groups, func(g redis.XInfoGroup) bool { return g.Name == name }), err
}

// A Source is a stream of plain entries that a lane reads: the plain stream
// itself, or the lane's inbox, whose entries are dead letters to be tried again
// and records that are addressed to its group.
type Source struct {
	Lane
	Inbox bool
}

// Sources returns both of the lane's sources.
func (l Lane) Sources() []Source { return []Source{{l, false}, {l, true}} }

func (s Source) stream() string {
	if s.Inbox {
		return s.key(partInbox)
	}
	return s.Topic.Name
}

// A PlainEntry is an entry that some client added to the plain stream.
type PlainEntry struct {
	// Ref and At are its ID in the source. Origin is that in the plain stream.
	Ref        string
	At, Origin wire.ID
	// Deliveries counts this one too. It is 0 outside a competing group.
	Deliveries int
	// Addressee is the one group that it is for, if it was never in the plain stream.
	Addressee string
	values    map[string]any // as go-redis gives them
}

// Field returns one of the entry's fields.
func (e *PlainEntry) Field(name string) (string, bool) {
	value, ok := e.values[name].(string)
	return value, ok
}

// The fields that hold an entry's idempotency key and, after the prefix, its headers.
const (
	idempotencyField = "event_id"
	headerPrefix     = "header."
)

// AppendExt adds the entry's idempotency key to ext, and its headers by name.
func (e *PlainEntry) AppendExt(ext wire.Ext) wire.Ext {
	var headers []string
	for field := range e.values {
		if strings.HasPrefix(field, headerPrefix) {
			headers = append(headers, field)
		}
	}
	slices.Sort(headers)
	for _, field := range headers {
		value, _ := e.Field(field)
		ext = ext.WithHeader(field[len(headerPrefix):], value)
	}
	if e.Addressee != "" {
		ext = ext.WithAddressee(e.Addressee)
	}
	key, _ := e.Field(idempotencyField)
	return ext.WithIdempotencyKey(key)
}

// AppendExtFields adds the names and values from which AppendExt reads ext.
func AppendExtFields(fields []string, ext wire.Ext) []string {
	if key := ext.IdempotencyKey(); key != "" {
		fields = append(fields, idempotencyField, key)
	}
	for name, value := range ext.Headers() {
		fields = append(fields, headerPrefix+name, value)
	}
	return fields
}

// Size returns the bytes of the entry's fields.
func (e *PlainEntry) Size() (bytes int) {
	for name := range e.values {
		value, _ := e.Field(name)
		bytes += len(name) + len(value)
	}
	return bytes
}

// Letter returns the entry as a letter that has yet to fail.
func (e *PlainEntry) Letter() wire.Letter {
	l := wire.Letter{ID: e.Origin, Created: time.UnixMilli(int64(e.Origin.Major))}
	if e.Addressee != "" {
		l.Ext = l.Ext.WithAddressee(e.Addressee)
	}
	for _, name := range slices.Sorted(maps.Keys(e.values)) {
		value, _ := e.Field(name)
		l.Fields = append(l.Fields, []byte(name), []byte(value))
	}
	return l
}

func valuesOf[T ~string | ~[]byte](flat []T) map[string]any {
	values := make(map[string]any, len(flat)/2)
	for i := 0; i+1 < len(flat); i += 2 {
		values[string(flat[i])] = string(flat[i+1])
	}
	return values
}

func (s Source) entries(messages []redis.XMessage, deliveries int) ([]PlainEntry, error) {
	entries := make([]PlainEntry, len(messages))
	for i, m := range messages {
		at, err := wire.ParseID(m.ID)
		if err != nil {
			return nil, err
		}
		entries[i] = PlainEntry{Ref: m.ID, At: at, Origin: at, Deliveries: deliveries, values: m.Values}
		if s.Inbox && len(m.Values) > 0 {
			if err := s.unwrap(&entries[i]); err != nil {
				return nil, CorruptError{err}
			}
		}
	}
	return entries, nil
}

// addressedIDs sets the IDs of addressed records apart from the plain stream's.
const addressedIDs = 1_000_000_000

// unwrap makes an entry of the inbox what it stands for.
func (s Source) unwrap(e *PlainEntry) error {
	text, revived := e.Field(Revive)
	if !revived && s.group != nil {
		e.Addressee = s.group.Name
		e.Origin.Minor += addressedIDs
		return nil
	}
	letter, err := wire.DecodeLetter(text)
	e.Origin, e.Addressee, e.values = letter.ID, letter.Ext.Addressee(), valuesOf(letter.Fields)
	return err
}

// Read returns up to count entries after a cursor, or none after a while.
func (s Source) Read(ctx context.Context, after string, count int) ([]PlainEntry, error) {
	messages, err := readStream(ctx, s.Topic.rdb, s.stream(), after, count, block)
	if err != nil {
		return nil, s.Topic.explainType(err)
	}
	return s.entries(messages, 0)
}

// Routed is a step of the router's cursor. The zero value only asks where it is.
type Routed struct {
	From, To string
	Count    int
	Dead     []wire.Letter
}

// Route commits a step under the router's lease. It returns the cursor, and how
// many entries have newly turned out to be removed before they were routed.
func (s Source) Route(ctx context.Context, token string, r Routed) (cursor string, lost int64, err error) {
	t := s.Topic
	keys := append(append(t.home.keys(partMeta), s.keys(partLease, partProgress, partDead)...), s.stream())
	c := routeScript.call(keys, t.id, token, s.Inbox, r.From, r.To, r.Count)
	addLetters(&c.args, r.Dead)
	reply, err := t.run(ctx, c)
	if err != nil {
		return "", 0, t.explainType(err)
	}
	return reply[0], number(reply[1]), nil
}

// RouterKeys returns the keys of the routers' roster and of their one lease.
func (t *Topic) RouterKeys() (roster, lease string) {
	return t.Router().key(partMembers), t.Router().key(partLease)
}

// AnnounceDecoder notes, until g is deleted, that its members bring a decoder.
func (g *Group) AnnounceDecoder(ctx context.Context) error {
	return g.Topic.note(ctx, g.Topic.Router().key(partDecoders), "HSET", g.Name, "")
}

// HasDecoder reports whether any group has announced a decoder.
func (t *Topic) HasDecoder(ctx context.Context) (bool, error) {
	n, err := t.rdb.Exists(ctx, t.Router().key(partDecoders)).Result()
	return n > 0, err
}
