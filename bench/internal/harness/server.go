package harness

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Server describes a deployment. What it refuses to tell is left zero.
type Server struct {
	// Software is its name and version.
	Software string `json:"server"`
	// Imitation is set for miniredis, whose speed says nothing about Redis's.
	Imitation bool `json:"imitation"`
	Masters   int  `json:"masters"`
	AOF       bool `json:"aof"`
	// Room is how many bytes the fullest master has left, or -1 without a limit.
	Room int64 `json:"-"`
}

// Describe asks a deployment what it is.
func Describe(ctx context.Context, rdb redis.UniversalClient) (Server, error) {
	hello := redis.NewMapStringInterfaceCmd(ctx, "hello", 3)
	if err := rdb.Process(ctx, hello); err != nil {
		return Server{}, fmt.Errorf("ask Redis for its version: %w", err)
	}
	name, version := hello.Val()["server"], hello.Val()["version"]
	if name == "miniredis" {
		return Server{Software: "miniredis", Imitation: true, Masters: 1, Room: -1}, nil
	}
	s := Server{Software: fmt.Sprint(name, " ", version), Room: -1}
	for _, info := range readInfo(ctx, rdb) {
		s.Masters++
		s.AOF = s.AOF || info["aof_enabled"] > 0
		if info["maxmemory"] == 0 {
			continue
		}
		room := int64(max(0, info["maxmemory"]-info["used_memory"]))
		if s.Room < 0 || room < s.Room {
			s.Room = room
		}
	}
	return s, nil
}

// usage has the CPU time of each master, by its address, and the memory of all.
type usage struct {
	cpu     map[string]time.Duration
	memory  int64
	freeing bool
}

func readUsage(ctx context.Context, rdb redis.UniversalClient) (u usage) {
	u.cpu = map[string]time.Duration{}
	for master, info := range readInfo(ctx, rdb) {
		u.cpu[master] = time.Duration((info["used_cpu_sys"] + info["used_cpu_user"]) * float64(time.Second))
		u.memory += int64(info["used_memory"])
		u.freeing = u.freeing || info["lazyfree_pending_objects"] > 0
	}
	return u
}

// cpuSince returns the time of all masters, and that of each, the largest first.
func (u usage) cpuSince(before usage) (all time.Duration, each []time.Duration) {
	for master, cpu := range u.cpu {
		used := cpu - before.cpu[master]
		all += used
		each = append(each, used)
	}
	slices.Sort(each)
	slices.Reverse(each)
	return all, each
}

// settledUsage gives Redis a second or so to free what was deleted.
func settledUsage(ctx context.Context, rdb redis.UniversalClient) usage {
	for tries := time.Second / pollEvery; ; tries-- {
		u := readUsage(ctx, rdb)
		if !u.freeing || tries == 0 {
			return u
		}
		time.Sleep(pollEvery)
	}
}

// readInfo returns the numbers in each master's INFO, by its address on a Cluster. A server
// may deny that command, which only costs the report some columns.
func readInfo(ctx context.Context, rdb redis.UniversalClient) map[string]map[string]float64 {
	infos := map[string]map[string]float64{}
	var mu sync.Mutex
	read := func(addr string, master redis.Cmdable) {
		info := map[string]float64{}
		for line := range strings.Lines(master.Info(ctx).Val()) {
			name, text, _ := strings.Cut(strings.TrimSpace(line), ":")
			info[name], _ = strconv.ParseFloat(text, 64)
		}
		mu.Lock()
		defer mu.Unlock()
		infos[addr] = info
	}
	if cluster, ok := rdb.(*redis.ClusterClient); ok {
		_ = cluster.ForEachMaster(ctx, func(_ context.Context, master *redis.Client) error {
			read(master.Options().Addr, master)
			return nil
		})
	} else {
		read("", rdb)
	}
	return infos
}
