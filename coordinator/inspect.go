package coordinator

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
)

// A Member is a live process of a group.
type Member struct {
	// ID is random, and new at each Run.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Shards are those that the member held at its last heartbeat, by the key of their pool.
	Shards map[string][]int `json:"shards"`
	// Leaving is set while the member hands over its last shards.
	Leaving bool `json:"leaving,omitempty"`
}

// Count returns how many shards m holds.
func (m Member) Count() (n int) {
	for _, shards := range m.Shards {
		n += len(shards)
	}
	return n
}

// A Holder is the state of one lease.
type Holder struct {
	// Member and Name are empty if the lease is free or has run out.
	Member, Name string
	Epoch        int64
}

var membersScript = newScript("members")

// Members returns the live members in the roster, in no particular order.
func Members(ctx context.Context, client resp.Client, roster string) ([]Member, error) {
	entries, err := resp.Do(ctx, client, membersScript.Call([]string{roster}))
	if err != nil {
		return nil, fmt.Errorf("list members: %w", err)
	}
	return decodeMembers(entries.Texts())
}

// Holders returns the present holder of each lease of some pools, in order.
func Holders(ctx context.Context, client resp.Client, pools ...Pool) (holders []Holder, err error) {
	var calls []*resp.Call
	for _, p := range pools {
		calls = append(calls, resp.CommandAt(p.Key, "TIME"), resp.Command("HGETALL", p.Key))
	}
	if err := resp.Run(ctx, client, calls...); err != nil {
		return nil, fmt.Errorf("read leases: %w", err)
	}
	for i, p := range pools {
		now, leases := calls[2*i].Reply.Time(), calls[2*i+1].Reply.Fields()
		for n := range p.Count {
			holders = append(holders, decodeHolder(leases[strconv.Itoa(p.First+n)], now))
		}
	}
	return holders, nil
}

// decodeHolder reads what hold.lua wrote.
func decodeHolder(lease string, now time.Time) (h Holder) {
	words := strings.SplitN(lease, " ", 5)
	if len(words) < 5 {
		return h
	}
	h.Epoch = resp.Number(words[3])
	if resp.Number(words[2]) > now.UnixMilli() {
		h.Member, h.Name = words[1], words[4]
	}
	return h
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
