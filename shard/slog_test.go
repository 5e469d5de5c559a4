package shard_test

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/shard"
)

func TestSlogGetsLevelsAndFields(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	var text strings.Builder
	topic, err := shard.Open(t.Context(), f.rdb, topicName, shard.WithSlog(slog.New(slog.NewTextHandler(&text, &slog.HandlerOptions{Level: slog.LevelError}))))
	f.must(err)
	f.topic = topic
	f.publish(1, 1, 1)
	f.drain(func(context.Context, *shard.Record, *tally) error { return shard.Permanent(errors.New("bad")) }, shard.WithName("pod"))
	if got, want := regexp.MustCompile(`id=\d+`).ReplaceAllString(text.String(), "id=TIME"), `level=ERROR msg="record is dead" group=billing member=pod attempts=1 id=TIME-0 key=key-0 key_held=false reason=bad`; !strings.Contains(got, want) || strings.Contains(got, "INFO") {
		t.Errorf("the log is %q, want %q", got, want)
	}
}
