package sim

const (
	firstOpen     = 1_740_103_200_000 // Friday 2025-02-21 09:00 UTC+7, in Unix ms
	dayLength     = 24 * 60 * 60 * 1000
	tradingLength = 7 * 60 * 60 * 1000

	// Orders come in spells, one in rushOdds of them a rush. With the trades
	// that sweeps add, these gaps give about 1.08 million ticks a day.
	spellOrders = 256
	rushOdds    = 4
	maxRushGap  = 7 // ms
	maxCalmGap  = 92
)

// clock is the market's time. The zero value is the first opening bell.
type clock struct {
	day     int32 // calendar days since the first
	elapsed int64 // ms since that day's opening bell

	spell  int    // orders left in the present spell
	maxGap uint64 // between them, in ms
}

// awaitOrder moves on to the arrival of the next order.
func (c *clock) awaitOrder(d *dice) {
	if c.spell == 0 {
		c.spell, c.maxGap = spellOrders, maxCalmGap
		if d.roll(rushOdds) == 0 {
			c.maxGap = maxRushGap
		}
	}
	c.spell--
	c.advance(int64(d.roll(c.maxGap + 1)))
}

// advance lets ms of trading time pass, skipping nights and weekends.
func (c *clock) advance(ms int64) {
	c.elapsed += ms
	if c.elapsed < tradingLength {
		return
	}
	c.elapsed -= tradingLength
	if friday := c.day%7 == 0; friday {
		c.day += 3
	} else {
		c.day++
	}
}

func (c *clock) unixNano() int64 {
	return (firstOpen + int64(c.day)*dayLength + c.elapsed) * 1e6
}
