// Package live runs the market on a topic: it publishes ticks, keeps each
// symbol's quote, candles and alert rules with a group, reads them back, and
// delivers the alerts that fire.
//
// A tick is a record whose key is its symbol, and so is a change of its rules,
// which is addressed to one group. The promises are those of package shard:
// every tick counts once, every alert fires once, and in ordered mode a group's
// results equal those of a [Pass] over the same ticks.
//
// Members must agree on two things, so both are stored in Redis: the zone of
// the trading day with the group, and the mapping of plain entries with the topic.
package live
