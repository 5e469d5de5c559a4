package main

import (
	"context"
	"database/sql"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard"
)

// The page's fragments take these for granted.
var (
	ctx                       context.Context
	topic, invoices, exported *shard.Topic
	pub                       *shard.Publisher
	rdb                       *redis.Client
	db                        *sql.DB
	saved                     []byte
)
