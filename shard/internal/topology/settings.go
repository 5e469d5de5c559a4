package topology

import (
	"context"
	"strings"
)

// Settings are texts that the users of a topic or a group share.
type Settings struct {
	topic *Topic
	path  string
}

// Settings returns those of a group, or the topic's own if group is "".
func (t *Topic) Settings(group string) Settings {
	if group == "" {
		return Settings{t, t.Path}
	}
	return Settings{t, groupPath(t.Path, group)}
}

// Get returns a setting, and whether it is set.
func (s Settings) Get(ctx context.Context, name string) (string, bool, error) {
	all, err := s.All(ctx)
	value, set := all[name]
	return value, set, err
}

// All returns the settings that are set.
func (s Settings) All(ctx context.Context) (map[string]string, error) {
	if err := s.topic.Look(ctx, s.topic.Home()); err != nil {
		return nil, err
	}
	all := map[string]string{}
	for about, one := range s.topic.family.known() {
		if name, ok := strings.CutPrefix(about.kind, settingWish); ok && about.path == s.path {
			all[name] = one.value
		}
	}
	return all, nil
}

// Init sets a setting unless it is set, and returns what it then is.
func (s Settings) Init(ctx context.Context, name, value string) (stored string, err error) {
	err = s.topic.wish(ctx, func(w wishes) (map[subject]string, error) {
		stored = value
		if w.has(s.path, settingWish+name) {
			stored = w.value(s.path, settingWish+name)
			return nil, nil
		}
		return map[subject]string{{s.path, settingWish + name}: value}, nil
	})
	return stored, err
}

// Set replaces a setting.
func (s Settings) Set(ctx context.Context, name, value string) error {
	return s.topic.set(ctx, s.path, settingWish+name, value)
}
