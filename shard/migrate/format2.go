package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
)

// Format 2 has the keys of format 1, and adds the field members_format to meta. It calls a roster "roster" in place of
// "members", and a competing group's "live" in place of "consumers". What changes most is an App's settings and states.
//
// The second release converted those only at a key's next record, so a topic that says it is in format 2 can have some left.
const formatField = "members_format"

// A plan is what a family of topics needs.
type plan struct {
	// settings has the new ones, by their hash.
	settings map[string]map[string]string
	groups   []groupPlan
	// growth is how many more bytes the keys of each task will take.
	growth map[string]int64
}

type groupPlan struct {
	topic  *topic
	group  group
	states *States
}

func toFormat2(ctx context.Context, u *upgrade) error {
	family, err := u.family(ctx)
	if err != nil {
		return err
	}
	switch format := family[0].format(); {
	case format > Newest:
		return fmt.Errorf("it is stored in format %d, and this build knows only up to format %d", format, Newest)
	case format > 2 || family[0].meta["frozen_id"] != "":
		return nil
	}
	p, err := u.plan(ctx, family)
	if err != nil {
		return err
	}
	isOld := func(t *topic) bool { return t.int64(formatField) < 2 }
	if !slices.ContainsFunc(family, isOld) && len(p.settings) == 0 && len(p.growth) == 0 {
		return nil
	}
	if err := (&rewrite{upgrade: u, family: family}).checkRoom(ctx, p.growth); err != nil {
		return err
	}
	if err := u.shutOut(ctx); err != nil {
		return err
	}
	// Until now the last members could write, so all is looked at again.
	u.Report = Report{Changed: true}
	return u.convertAll(ctx)
}

// plan converts all states, and stores none.
func (u *upgrade) plan(ctx context.Context, family []*topic) (*plan, error) {
	p, err := u.askApp(ctx, family)
	if err != nil {
		return nil, err
	}
	p.growth = map[string]int64{}
	for _, g := range p.groups {
		for _, task := range g.topic.tasks(g.group, g.group.generation) {
			err := u.convertTask(ctx, task, g.states, func(page []conversion) error {
				for _, c := range page {
					p.growth[task] += c.growth()
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

func (u *upgrade) askApp(ctx context.Context, family []*topic) (*plan, error) {
	p := &plan{settings: map[string]map[string]string{}}
	ask := func(key string, convert func(map[string]string) (map[string]string, error)) error {
		settings, err := u.rdb.HGetAll(ctx, key).Result()
		if err != nil {
			return err
		}
		changed, err := convert(settings)
		if len(changed) > 0 {
			p.settings[key] = changed
		}
		return err
	}
	for _, t := range family {
		if err := ask(t.home("settings"), u.app.Topic); err != nil {
			return nil, err
		}
		for _, g := range t.groups {
			err := ask(t.ofGroup(g, "settings"), func(settings map[string]string) (map[string]string, error) {
				changed, states, err := u.app.Group(settings, g.ordered)
				if states != nil {
					p.groups = append(p.groups, groupPlan{t, g, states})
				}
				return changed, err
			})
			if err != nil {
				return nil, fmt.Errorf("group %q: %w", g.name, err)
			}
		}
	}
	return p, nil
}

// convertAll stores the settings before the states that go by them, and the format last.
func (u *upgrade) convertAll(ctx context.Context) error {
	family, err := u.family(ctx)
	if err != nil {
		return err
	}
	p, err := u.askApp(ctx, family)
	if err != nil {
		return err
	}
	for key, changed := range p.settings {
		if err := u.rdb.HSet(ctx, key, changed).Err(); err != nil {
			return err
		}
	}
	for _, g := range p.groups {
		if err := u.convertGroup(ctx, g); err != nil {
			return fmt.Errorf("group %q: %w", g.group.name, err)
		}
	}
	_, err = u.rdb.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		for _, t := range family {
			tx.HSet(ctx, t.home("meta"), formatField, 2)
		}
		return nil
	})
	return err
}

func (u *upgrade) convertGroup(ctx context.Context, g groupPlan) error {
	for _, task := range g.topic.tasks(g.group, g.group.generation) {
		store := func(page []conversion) error { return u.store(ctx, task, page) }
		if err := u.convertTask(ctx, task, g.states, store); err != nil {
			return err
		}
	}
	return nil
}
