// Package live runs a market on a topic. A [Publisher] sends ticks, and [Evaluate] keeps each symbol's quote, candles
// and alert rules. [Quotes] and [Candles] read those back, an [Editor] changes the rules, and a [Notifier] delivers
// the alerts that fire.
//
// A tick is a record whose key is its symbol, and so is a change of its rules, which is addressed
// to one group. The promises are those of package shard: every tick counts once, every alert fires
// once, and in ordered mode the results do not depend on how many members there were.
//
// What members must agree on is stored in Redis: the rules of time with the group, and the mapping
// of plain entries with the topic.
package live
