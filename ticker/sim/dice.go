package sim

import "math/bits"

// dice spends one random word on several small choices. They are as good as
// independent while the product of their sides stays far below 2^64.
type dice uint64

// roll returns a number from 0 to sides-1.
func (d *dice) roll(sides uint64) uint64 {
	n, rest := bits.Mul64(uint64(*d), sides)
	*d = dice(rest)
	return n
}
