package sim

// popularity returns the relative number of orders for each of n ranks. The
// curve is fitted to the exchange on 2025-02-21, when the busiest symbol had
// 5 % of the trades, the top 10 had 29 % and the top 100 had 79 %.
func popularity(n int) []uint64 {
	weights := make([]uint64, n)
	for rank := range uint64(n) {
		// The 1 keeps the far tail of a large market trading.
		weights[rank] = 1 + (1<<36)/((rank+6)*(rank+160))
	}
	return weights
}

// picker draws an index by weight in constant time, with Walker's alias
// method: each index has a column of the same height, and what its own weight
// leaves empty is filled from one heavier index.
type picker struct {
	columns []column
	height  uint64
}

type column struct {
	own   uint32 // how much of the height picks the column's own index
	alias uint32 // the index that the rest picks
}

// newPicker takes weights that sum to less than 2^32.
func newPicker(weights []uint64) picker {
	p := picker{columns: make([]column, len(weights))}
	for _, w := range weights {
		p.height += w
	}

	var light, heavy []uint32
	left := make([]uint64, len(weights)) // each index's weight not yet placed
	classify := func(i uint32) {
		if left[i] < p.height {
			light = append(light, i)
		} else {
			heavy = append(heavy, i)
			p.columns[i].alias = i
		}
	}
	for i, w := range weights {
		left[i] = w * uint64(len(weights))
		classify(uint32(i))
	}
	// What is left averages exactly one height, so while there is a light
	// index there is a heavy one.
	for len(light) > 0 {
		l, h := light[len(light)-1], heavy[len(heavy)-1]
		light, heavy = light[:len(light)-1], heavy[:len(heavy)-1]
		p.columns[l] = column{own: uint32(left[l]), alias: h}
		left[h] -= p.height - left[l]
		classify(h)
	}
	return p
}

func (p *picker) pick(d dice) uint32 {
	i := uint32(d.roll(uint64(len(p.columns))))
	c := p.columns[i]
	if d.roll(p.height) >= uint64(c.own) {
		i = c.alias
	}
	return i
}
