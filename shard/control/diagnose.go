package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/shard/internal/inspect"
	"github.com/ticklane/ticklane/shard/internal/server"
)

const (
	leastVersion = 7
	// fullAt is the share of maxmemory, in percent, at which no headroom is left.
	fullAt = 90
	// sampled is how many plain entries are tried.
	sampled = 100
	// manyArguments is what a commit of 2,048 keys has for their states alone.
	manyArguments = 4096
)

// A Verdict is how a [Check] came out.
type Verdict string

// The verdicts. Unknown is for what the server does not tell.
const (
	OK      Verdict = "ok"
	Bad     Verdict = "bad"
	Unknown Verdict = "unknown"
	// Warning is for what does no harm yet.
	Warning Verdict = "warning"
)

// A Check is one finding about a deployment. Its texts are for people.
type Check struct {
	Name string
	// Server is the master's address, on a Cluster.
	Server  string
	Verdict Verdict
	// Fix may also be advice on what is OK.
	Found, Fix string
}

func found(v Verdict, format string, args ...any) Check {
	return Check{Verdict: v, Found: fmt.Sprintf(format, args...)}
}

func (c Check) fix(text string) Check {
	c.Fix = text
	return c
}

// Rights returns the ACL rules with which a user can do everything to a topic.
func Rights(topic string) string { return server.Rights(topic) }

// Diagnose checks that a deployment is fit for a topic, which need not exist:
// each master's version, eviction, memory, persistence and replicas, that a
// Cluster is used as one, the server's limits on commands, the user's rights,
// and whether read accepts the plain stream's latest entries. It changes nothing.
func Diagnose(ctx context.Context, rdb redis.UniversalClient, topic string, read func(PlainEntry) error) ([]Check, error) {
	servers, err := inspect.Servers(ctx, transport.Wrap(rdb))
	if err != nil {
		return nil, fmt.Errorf("list the servers: %w", err)
	}
	var checks []Check
	add := func(name, addr string, c Check) {
		c.Name, c.Server = name, addr
		checks = append(checks, c)
	}
	for _, s := range servers {
		for _, check := range serverChecks {
			c := found(Unknown, "%v", cmp.Or(s.Err, errors.New("INFO does not tell"))).fix("see your provider's settings, or allow INFO")
			if s.Info[check.needs] != "" {
				c = check.run(ctx, s)
			}
			add(check.name, s.Addr, c)
		}
	}
	if _, standalone := rdb.(*redis.Client); standalone && servers[0].Info["cluster_enabled"] == "1" {
		add("cluster", "", found(Bad, "this server is a node of a Cluster, but is used as if it stood alone").
			fix("begin the URL with redis+cluster:// or rediss+cluster://; in Go, use a ClusterClient"))
	}
	add("limits", "", checkLimits(ctx, rdb, topic))
	add("acl", "", checkRights(ctx, rdb, topic))
	add("entries", "", checkEntries(ctx, rdb, topic, read))
	return checks, ctx.Err()
}

var serverChecks = []struct {
	name, needs string
	run         func(context.Context, server.Server) Check
}{
	{"version", "redis_version", checkVersion},
	{"eviction", "maxmemory_policy", checkEviction},
	{"memory", "used_memory", checkMemory},
	{"persistence", "aof_enabled", checkPersistence},
	{"replicas", "role", checkReplicas},
}

func checkVersion(_ context.Context, s server.Server) Check {
	version := s.Info["redis_version"]
	major, _, _ := strings.Cut(version, ".")
	if n, _ := strconv.Atoi(major); n < leastVersion {
		return found(Bad, "Redis %s", version).fix("upgrade to Redis 7 or later, or to Valkey")
	} else if valkey := s.Info["valkey_version"]; valkey != "" {
		return found(OK, "Valkey %s", valkey)
	}
	return found(OK, "Redis %s", version)
}

func checkEviction(_ context.Context, s server.Server) Check {
	master := newServer(s)
	if master.Evicts() {
		return found(Bad, "%s: a full server deletes records and state", master.Policy).fix("CONFIG SET maxmemory-policy noeviction")
	}
	return found(OK, "%s: a full server deletes nothing of ticklane's", master.Policy)
}

func checkMemory(_ context.Context, s server.Server) Check {
	master := newServer(s)
	if master.MaxMemory == 0 {
		return found(Unknown, "%d MiB used, and no limit", master.Memory>>20).
			fix("CONFIG SET maxmemory, well below the machine's: publishers then wait, where the kernel would kill Redis")
	}
	percent := 100 * master.Memory / master.MaxMemory
	c := found(OK, "%d of %d MiB used (%d %%)", master.Memory>>20, master.MaxMemory>>20, percent)
	if percent >= fullAt {
		c.Verdict, c.Fix = Bad, "raise maxmemory, lower the topic's retention, or trim the plain stream"
	}
	return c
}

func checkPersistence(ctx context.Context, s server.Server) Check {
	const appendOnly = "CONFIG SET appendonly yes"
	switch {
	case s.Info["aof_last_write_status"] == "err" || s.Info["rdb_last_bgsave_status"] == "err":
		return found(Bad, "the last write to disk failed").fix("see the server's log, and the room on its disk")
	case s.Info["aof_enabled"] == "1":
		return found(OK, "append-only file")
	}
	switch schedule, err := s.Snapshots(ctx); {
	case err != nil:
		return found(Unknown, "no append-only file, and CONFIG does not tell of snapshots").fix(appendOnly)
	case schedule != "":
		return found(OK, "snapshots only: a crash loses all since the last one").fix(appendOnly)
	}
	return found(Bad, "none: a restart loses every record and state").fix(appendOnly)
}

func checkReplicas(_ context.Context, s server.Server) Check {
	if s.Info["role"] != "master" {
		return found(Bad, "this server is itself a replica").fix("connect to its master, or through Sentinel")
	}
	replicas := s.Number("connected_slaves")
	if least := s.Info["min_slaves_good_slaves"]; least == "0" {
		return found(Bad, "min-replicas-to-write is set and no replica is in step, so writes are refused").fix("bring a replica back")
	}
	for i := range replicas {
		if replica := s.Info[fmt.Sprint("slave", i)]; !strings.Contains(replica, "state=online") {
			return found(Bad, "one is not in step: %s", replica).fix("wait for its first copy, or see its log")
		}
	}
	if replicas == 0 {
		return found(OK, "none: everything waits while this server is away").fix("for failover, add one under Sentinel or Cluster")
	}
	return found(OK, "%d online", replicas)
}

// checkLimits tries what some managed servers refuse, such as ElastiCache Serverless.
// Its limits on arguments and WAIT are from https://docs.aws.amazon.com/AmazonElastiCache/latest/dg/RedisConfiguration.html
// and AWS's list of restricted commands, and that on TIME from https://github.com/otovo/redis-rate-limiters/pull/11.
func checkLimits(ctx context.Context, rdb redis.UniversalClient, topic string) Check {
	const fix = "use a server without this limit; on ElastiCache, a node-based cluster in place of Serverless"
	eval := func(script string, args int) error {
		return rdb.Eval(ctx, script, []string{topic}, make([]string, args)).Err()
	}
	if err := eval("return 1", 0); err != nil {
		return found(Unknown, "no script can be tried: %v", err)
	}
	if err := rdb.Time(ctx).Err(); redis.IsPermissionError(err) {
		return found(Unknown, "the user may not try them: %v", err)
	}
	if err := eval("return redis.call('TIME')", 0); err != nil {
		return found(Bad, "a script cannot call TIME, on which leases rest: %v", err).fix(fix)
	}
	if err := eval("return 1", manyArguments); err != nil {
		return found(Bad, "a command cannot have %d arguments, as a commit of many keys does: %v", manyArguments, err).fix(fix)
	}
	if err := rdb.Do(ctx, "WAIT", 0, 1).Err(); err != nil {
		return found(OK, "scripts are not limited, but it refuses WAIT: %v", err).fix("do not ask writers to wait for replicas")
	}
	return found(OK, "it allows TIME in scripts, %d arguments and WAIT", manyArguments)
}

func checkRights(ctx context.Context, rdb redis.UniversalClient, topic string) Check {
	fix := "give it these rules: " + Rights(topic)
	switch denied, err := server.Denied(ctx, transport.Wrap(rdb), topic); {
	case redis.IsPermissionError(err):
		return found(Bad, "%v", err).fix(fix)
	case err != nil:
		return found(Unknown, "%v", err).fix(fix)
	case len(denied) > 0:
		return found(Bad, "the user may not run %s on the topic's keys and channels", strings.Join(denied, ", ")).fix(fix)
	}
	return found(OK, "the user may do all that is needed")
}
