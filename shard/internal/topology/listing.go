package topology

import (
	"context"
	"maps"
	"slices"

	"github.com/ticklane/ticklane/coordinator/resp"
)

// listingKey is that of a hash whose fields are the names of a Redis's topics. It lies in no topic's slot, so it
// is only a hint: whoever may create a topic lists it again, and its readers pass over those that are gone.
const listingKey = Prefix + "topics"

// List adds a topic to that.
func List(ctx context.Context, client resp.Client, topic string) error {
	return resp.Run(ctx, client, resp.Command("HSET", listingKey, topic, ""))
}

// Unlist removes it.
func Unlist(ctx context.Context, client resp.Client, topic string) error {
	return resp.Run(ctx, client, resp.Command("HDEL", listingKey, topic))
}

// Listed returns the names, sorted.
func Listed(ctx context.Context, client resp.Client) ([]string, error) {
	reply, err := resp.Do(ctx, client, resp.Command("HGETALL", listingKey))
	return slices.Sorted(maps.Keys(reply.Fields())), err
}
