// Package ticker turns a symbol's ticks into its quote, candles and alerts,
// exactly: the same ticks in the same order give the same digits on every machine.
//
// A [Tick] is one trade, a [State] is one symbol's running state, and a [Quote]
// is what a person reads from it. Prices and sizes are of type [Decimal] and
// never pass through a float.
//
// A State also makes each [Candle], and fires an [Alert] when a [Rule] holds.
// It stays small, and keeps old candles and the rules in [Rows].
//
// The package is pure: it reads no clock and does no I/O. It applies ticks in
// the order given and counts those that came out of order; delivering them in
// order, and once, is the caller's job.
//
// A file's name begins with its subject: tick, quote, candle or rule. Under those lie
// decimal, for the numbers, market, for the rules of time, and state, which joins them.
package ticker
