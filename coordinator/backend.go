package coordinator

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/coordinator/transport"
)

// backend is what one member asks of Redis. Every call may be repeated, and one
// that failed may still take effect later.
type backend interface {
	// beat lists the member on the roster and reads the roster.
	beat(ctx context.Context, self Member) (beatReply, error)
	// remove takes a member, this one or another, off the roster.
	remove(ctx context.Context, id string) error
	// hold passes each reply to use as it arrives, on the caller's goroutine.
	// Some requests may be answered even if it fails.
	hold(ctx context.Context, requests []leaseRequest, use func(leaseReply)) error
	// release frees those of the shards that the member with this ID holds. Of a pool that has gone it leaves nothing.
	release(ctx context.Context, id string, shards map[string][]int) error
	// listen keeps the member subscribed, and signals on changed when the
	// roster changes. Signals may be lost.
	listen(ctx context.Context) (changed <-chan struct{}, unsubscribe func())
}

// A beatReply is the roster as one heartbeat found it.
type beatReply struct {
	members []Member
	// listed tells whether the caller was on the roster before this heartbeat.
	listed bool
	// subscription numbers the caller's subscription, and changes when that is
	// made anew. It is 0 if the caller was not seen to be subscribed.
	subscription int
	// subscribed tells the same of each of members, unless subscription is 0.
	subscribed []bool
}

// A leaseRequest asks for a shard's lease under a token, or for more time.
type leaseRequest struct {
	shard   Shard
	token   string
	renewal bool
}

// A leaseReply carries the epoch of the lease that a request won, or else a refusal.
type leaseReply struct {
	leaseRequest
	epoch int64
}

// The refusals.
const (
	notHeld = 0  // the token is not the lease's, but no other member holds it
	taken   = -1 // another member holds the lease
)

//go:embed lua
var sources embed.FS

func newScript(name string) *resp.Script {
	source, err := sources.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return resp.NewScript(name, string(source))
}

var (
	beatScript    = newScript("beat")
	removeScript  = newScript("remove")
	holdScript    = newScript("hold")
	releaseScript = newScript("release")
)

type redisBackend struct {
	client *transport.Client
	cfg    Config
	id     string
	sub    atomic.Pointer[subscription] // nil while the member is not subscribed
}

func (b *redisBackend) do(ctx context.Context, c *resp.Call) error {
	return send(ctx, b.client, b.cfg.callTimeout(), []*resp.Call{c}, func(int) {})
}

func (b *redisBackend) beat(ctx context.Context, self Member) (beatReply, error) {
	entry, err := json.Marshal(self)
	if err != nil {
		return beatReply{}, err
	}
	sub, call := b.sub.Load(), beatScript.Call([]string{b.cfg.Roster}, b.id, entry, b.cfg.TTL.Milliseconds())
	if err := b.do(ctx, call); err != nil {
		return beatReply{}, fmt.Errorf("send a heartbeat: %w", err)
	}
	reply := call.Reply.Texts()
	r := beatReply{listed: reply[0] == "1"}
	for _, mark := range reply[1] {
		r.subscribed = append(r.subscribed, mark == '1')
	}
	switch {
	case sub == nil || sub != b.sub.Load() || r.subscribed == nil:
	case r.subscribed[0]:
		r.subscription = sub.number
	default:
		// The connection died unnoticed, or the roster has moved to another server.
		sub.drop()
	}
	r.members, err = decodeMembers(reply[2:])
	return r, err
}

func (b *redisBackend) remove(ctx context.Context, id string) error {
	if err := b.do(ctx, removeScript.Call([]string{b.cfg.Roster}, id)); err != nil {
		return fmt.Errorf("take a member off the roster: %w", err)
	}
	return nil
}

func (b *redisBackend) hold(ctx context.Context, requests []leaseRequest, use func(leaseReply)) error {
	byKey := map[string][]leaseRequest{}
	for _, r := range requests {
		byKey[r.shard.Pool] = append(byKey[r.shard.Pool], r)
	}
	var calls []*resp.Call
	for key, requests := range byKey {
		var shards, tokens, renewals resp.Args
		for _, r := range requests {
			shards, tokens, renewals = append(shards, r.shard.Number), append(tokens, r.token), append(renewals, r.renewal)
		}
		calls = append(calls, holdScript.Call([]string{key}, slices.Concat(resp.Args{b.id, b.cfg.Name, b.cfg.TTL.Milliseconds()}, shards, tokens, renewals)...))
	}
	err := send(ctx, b.client, b.cfg.callTimeout(), calls, func(i int) {
		for n, r := range byKey[calls[i].Keys[0]] {
			use(leaseReply{r, calls[i].Reply.At(n).Int()})
		}
	})
	if err != nil {
		return fmt.Errorf("hold leases: %w", err)
	}
	return nil
}

func (b *redisBackend) release(ctx context.Context, id string, shards map[string][]int) error {
	var calls []*resp.Call
	current, _ := b.cfg.Pools()
	for key, numbers := range shards {
		calls = append(calls, releaseScript.Call([]string{key}, append(resp.Args{id, pools(current).has(key)}, resp.ArgsOf(numbers)...)...))
	}
	if err := send(ctx, b.client, b.cfg.callTimeout(), calls, func(int) {}); err != nil {
		return fmt.Errorf("release leases: %w", err)
	}
	return nil
}
