// Package live runs the market on a topic: it publishes ticks, keeps each
// symbol's book as a group's state, and reads the quotes back.
//
// A tick is a record whose key is its symbol. The promises are those of
// package shard: every tick counts once, and in ordered mode a group's quotes
// equal those of a [Pass] over the same ticks.
//
// Members must agree on two things, so both are stored in Redis: the zone of
// the trading day with the group, and the mapping of plain entries with the topic.
package live
