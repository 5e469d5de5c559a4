package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

//go:embed lua
var sources embed.FS

// A script is a file of lua/, after the files of lua/lib/ that it builds on.
type script struct{ *redis.Script }

func newScript(name string, libs ...string) script {
	var source []byte
	for _, lib := range append([]string{"base"}, libs...) {
		source = append(source, read("lib/"+lib)...)
	}
	return script{redis.NewScript(string(append(source, read(name)...)))}
}

func read(name string) []byte {
	source, err := sources.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return source
}

// args are a script's arguments, in the form that go-redis takes.
type args []any

// addList adds a list with what fill adds as its items.
func (a *args) addList(fill func()) {
	at := len(*a)
	*a = append(*a, nil)
	fill()
	(*a)[at] = len(*a) - at - 1
}

func (a *args) add(values ...any) { *a = append(*a, values...) }

func addAll[T any](a *args, items []T) {
	a.addList(func() {
		for _, item := range items {
			a.add(item)
		}
	})
}

// A call is one run of a script, and then its outcome.
type call struct {
	script
	keys []string
	args args

	reply []string // without the status
	err   error
}

func (s script) call(keys []string, a ...any) *call { return &call{script: s, keys: keys, args: a} }

// finish reads a reply: a status, then strings.
func (c *call) finish(cmd *redis.Cmd) {
	reply, err := cmd.StringSlice()
	if c.err = err; err == nil {
		c.reply, c.err = reply[1:], refusal(reply[0], reply[1:])
	}
}

// run makes one call.
func (t *Topic) run(ctx context.Context, c *call) ([]string, error) {
	c.finish(c.Run(ctx, t.rdb, c.keys, c.args...))
	return c.reply, c.err
}

// runAll makes calls that do not depend on each other, in one round trip.
func (t *Topic) runAll(ctx context.Context, calls []*call) error {
	return pipeline(ctx, t.rdb, calls, 0)
}

// runDurably is runAll, but a call succeeds only once its writes are on t.Replicas replicas.
func (t *Topic) runDurably(ctx context.Context, calls ...*call) error {
	cluster, ok := t.rdb.(*redis.ClusterClient)
	if t.Replicas == 0 || !ok {
		return pipeline(ctx, t.rdb, calls, t.Replicas)
	}
	// WAIT covers only its own connection, so each master is asked directly.
	byMaster := map[*redis.Client][]*call{}
	for _, c := range calls {
		var master *redis.Client
		if master, c.err = cluster.MasterForKey(ctx, c.keys[0]); c.err == nil {
			byMaster[master] = append(byMaster[master], c)
		}
	}
	for master, calls := range byMaster {
		if err := pipeline(ctx, master, calls, t.Replicas); err != nil {
			cluster.ReloadState(ctx)
		}
	}
	return firstError(calls)
}

// replicaTimeout is below go-redis's default time-out for a reply.
const replicaTimeout = 2 * time.Second

func pipeline(ctx context.Context, rdb redis.Cmdable, calls []*call, replicas int) error {
	// A pipeline has no fallback for a script that the server lacks.
	for todo, whole := calls, false; len(todo) > 0; whole = true {
		pipe := rdb.Pipeline()
		cmds := make([]*redis.Cmd, len(todo))
		for i, c := range todo {
			if whole {
				cmds[i] = c.Eval(ctx, pipe, c.keys, c.args...)
			} else {
				cmds[i] = c.EvalSha(ctx, pipe, c.keys, c.args...)
			}
		}
		var wait *redis.Cmd
		if replicas > 0 {
			wait = pipe.Do(ctx, "WAIT", replicas, replicaTimeout.Milliseconds())
		}
		_, failure := pipe.Exec(ctx)
		var unknown []*call
		for i, c := range todo {
			if cmds[i].Val() == nil && cmds[i].Err() == nil {
				cmds[i].SetErr(failure)
			}
			switch c.finish(cmds[i]); {
			case !whole && (errors.Is(c.err, redis.ErrNoScript) || redis.HasErrorPrefix(c.err, "NOSCRIPT")):
				unknown = append(unknown, c)
			case c.err == nil && wait != nil:
				c.err = replicated(wait, replicas)
			}
		}
		todo = unknown
	}
	return firstError(calls)
}

func replicated(wait *redis.Cmd, want int) error {
	got, err := wait.Int()
	if err == nil && got < want {
		err = fmt.Errorf("%w: %d of %d within %v", ErrUnreplicated, got, want, replicaTimeout)
	}
	return err
}

func firstError(calls []*call) error {
	for _, c := range calls {
		if c.err != nil {
			return c.err
		}
	}
	return nil
}

// fields turns a reply of names and values into a map.
func fields(flat []string) map[string]string {
	m := make(map[string]string, len(flat)/2)
	for i := 0; i+1 < len(flat); i += 2 {
		m[flat[i]] = flat[i+1]
	}
	return m
}
