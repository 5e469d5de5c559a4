package coordinator

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// A Member is a live process of a group.
type Member struct {
	// ID is random, and new at each Run.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Shards are those that the member held at its last heartbeat.
	Shards []int `json:"shards"`
	// Leaving is set while the member hands over its last shards.
	Leaving bool `json:"leaving,omitempty"`
}

// A Holder is the state of one lease.
type Holder struct {
	// Member and Name are empty if the lease is free or has run out.
	Member, Name string
	Epoch        int64
}

var (
	//go:embed lua/members.lua
	membersSource string
	//go:embed lua/holder.lua
	holderSource string
)

// Members returns the live members in the roster, in no particular order.
func Members(ctx context.Context, rdb redis.UniversalClient, roster string) ([]Member, error) {
	entries, err := rdb.Eval(ctx, membersSource, []string{roster}).StringSlice()
	if err != nil {
		return nil, fmt.Errorf("list members: %w", err)
	}
	return decodeMembers(entries)
}

// Holders returns the present holder of each lease.
func Holders(ctx context.Context, rdb redis.UniversalClient, leases []string) ([]Holder, error) {
	pipe := rdb.Pipeline()
	replies := make([]*redis.Cmd, len(leases))
	for i, key := range leases {
		replies[i] = pipe.Eval(ctx, holderSource, []string{key})
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, fmt.Errorf("read leases: %w", err)
	}
	holders := make([]Holder, len(leases))
	for i, reply := range replies {
		fields, err := reply.StringSlice()
		if err == nil {
			holders[i].Member, holders[i].Name = fields[0], fields[1]
			_, err = fmt.Sscan(fields[2], &holders[i].Epoch)
		}
		if err != nil {
			return nil, fmt.Errorf("read lease %q: %w", leases[i], err)
		}
	}
	return holders, nil
}

func decodeMembers(entries []string) ([]Member, error) {
	members := make([]Member, len(entries))
	for i, entry := range entries {
		if err := json.Unmarshal([]byte(entry), &members[i]); err != nil {
			return nil, fmt.Errorf("decode the roster: %w", err)
		}
	}
	return members, nil
}
