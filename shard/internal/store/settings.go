package store

import "context"

// Settings is a hash of text that the users of a topic or a group share.
type Settings struct {
	topic *Topic
	key   string
}

// Settings returns those of a group, or the topic's own if group is "".
func (t *Topic) Settings(group string) Settings {
	if group == "" {
		return Settings{t, t.home.key(partSettings)}
	}
	return Settings{t, t.home.group(group).key(partSettings)}
}

// Get returns a setting, and whether it is set.
func (s Settings) Get(ctx context.Context, name string) (string, bool, error) {
	value, err := s.topic.do(ctx, "HGET", s.key, name)
	return value.text(), !value.isNil(), err
}

// All returns the settings that are set.
func (s Settings) All(ctx context.Context) (map[string]string, error) {
	all, err := s.topic.do(ctx, "HGETALL", s.key)
	return all.fields(), err
}

// Init sets a setting unless it is set, and returns what it then is.
func (s Settings) Init(ctx context.Context, name, value string) (string, error) {
	if stored, ok, err := s.Get(ctx, name); ok || err != nil {
		return stored, err
	}
	if err := s.topic.note(ctx, s.key, "HSETNX", name, value); err != nil {
		return "", err
	}
	value, _, err := s.Get(ctx, name)
	return value, err
}

// Set replaces a setting.
func (s Settings) Set(ctx context.Context, name, value string) error {
	return s.topic.run(ctx, command("HSET", s.key, name, value))
}
