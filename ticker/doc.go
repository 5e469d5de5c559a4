// Package ticker has the market's types, as users meet them. A [Tick] is one trade. A symbol's ticks give
// its [Quote] and each [Candle], and fire an [Alert] when a [Rule] holds. Prices and sizes are of type
// [Decimal], and never pass through a float.
//
// Package ticker/live runs a market on a topic.
package ticker
