package tickfile

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
)

// A Part is a file's ticks after so many, up to a number, or with To as 0 all the rest.
type Part struct {
	File     *File
	From, To int64
}

// Len returns how many ticks it has, or of a pipe how many have been read.
func (p Part) Len() int64 { return cmp.Or(p.To, p.File.End().Ticks) - p.From }

// Ticks are those of some parts, merged by time. Each part's keep their order, and on a tie the earlier part's goes first.
type Ticks struct {
	waiting []*partReader // before the first tick
	queue   []*partReader // those that are not finished, earliest tick first
	err     error
	total   int64
}

// Merge returns the ticks of some parts.
func Merge(parts ...Part) *Ticks {
	m := new(Ticks)
	for rank, p := range parts {
		m.waiting = append(m.waiting, &partReader{Part: p, rank: rank, spooled: p.File.ticks.cursor()})
		m.total += p.Len()
	}
	if slices.ContainsFunc(parts, func(p Part) bool { return p.File.streams }) {
		m.total = 0
	}
	return m
}

// Total returns how many there are, or 0 if that is not known.
func (m *Ticks) Total() int64 { return m.total }

// Next sets t to the next tick, or returns io.EOF after the last. A bad row gives the error "FILE:LINE: cause"
// once every tick above it has been returned. After an error, Next returns the same error again.
func (m *Ticks) Next(t *ticker.Tick) error {
	if m.err == nil {
		m.err = m.advance()
	}
	if m.err == nil {
		*t = m.queue[0].Tick
	}
	return m.err
}

// advance moves the first part on by one tick, and to its place in the queue.
func (m *Ticks) advance() error {
	if m.waiting != nil {
		return m.start()
	}
	p, others := m.queue[0], m.queue[1:]
	err := p.advance()
	if len(others) == 0 {
		return err
	} else if errors.Is(err, io.EOF) {
		m.queue = others
		return nil
	}
	place, _ := slices.BinarySearchFunc(others, p, earlier)
	copy(m.queue, others[:place])
	m.queue[place] = p
	return err
}

func (m *Ticks) start() error {
	for _, p := range m.waiting {
		if err := p.advance(); err == nil {
			m.queue = append(m.queue, p)
		} else if !errors.Is(err, io.EOF) {
			return err
		}
	}
	if m.queue == nil {
		return io.EOF
	}
	m.waiting = nil
	slices.SortFunc(m.queue, earlier)
	return nil
}

func earlier(a, b *partReader) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.rank, b.rank))
}

// A partReader is at one row of a part.
type partReader struct {
	Part
	row
	rank    int
	passed  int64
	spooled *cursor
	// streamed are the rest of a pipe's present message.
	streamed []row
}

func (p *partReader) advance() error {
	for p.To == 0 || p.passed < p.To {
		if err := p.read(); err != nil {
			return err
		}
		p.passed++
		if p.passed <= p.From {
			continue
		} else if p.Size.Sign() >= 0 {
			return nil
		}
		if err := p.File.table.CheckSign(p.Size); err == nil {
			p.Size = decimal.Times(p.Size, -1)
			return nil
		} else if !p.File.options.SkipBad {
			return p.File.refuseRow(p.line, err)
		}
	}
	return io.EOF
}

func (p *partReader) read() error {
	f, err := p.File, p.spooled.next(&p.row)
	switch {
	case err != io.EOF: //nolint:errorlint // one that is wrapped is a temporary file's
		return err
	case !f.streams:
		return f.end
	case len(p.streamed) == 0:
		if p.streamed, err = f.nextMessage(true); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		f.streams, f.end = err == nil, err
		f.note(p.streamed)
		if err := cmp.Or(f.doubt(), f.end); err != nil {
			return err
		}
	}
	p.row, p.streamed = p.streamed[0], p.streamed[1:]
	return nil
}
