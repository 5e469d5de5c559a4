package ticker

import "iter"

// Rows are one symbol's named values: what is too large for its [State]. They
// must be stored together with it. A read may be slow, and sees every earlier write.
type Rows interface {
	Row(name string) (value []byte, found bool)
	// Rows is a [Scan].
	Rows(from, to string) iter.Seq2[string, []byte]
	PutRow(name string, value []byte)
	DeleteRow(name string)
	// DeleteRows deletes the rows with from <= name < to.
	DeleteRows(from, to string)
}

// A Scan yields a symbol's rows with from <= name < to, in byte order.
type Scan func(from, to string) iter.Seq2[string, []byte]

// The first byte of a row's name says what it holds.
const (
	ladderRows = '0' // and the next ones, a byte for each ladder
	pageRows   = 'c'
	firedRows  = 'f' // by week and ID
	candleRows = 'k' // by length and start
	ruleRows   = 'r' // by ID
	expiryRows = 'x' // by time and ID
)
