package events

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/board"
	"github.com/ticklane/ticklane/ticker"
)

// A Quote is one that never changes, and is encoded once.
type Quote struct {
	ticker.Quote
	// JSON returns its encoding.
	JSON func() []byte
	// came is when it reached this process, and read is set if that was as a state.
	came time.Time
	read bool
}

// quoteBoard has the latest quote of each symbol.
type quoteBoard struct {
	// wantedAt is in Unix nanoseconds, and wanted holds a token after someone has set it.
	wantedAt atomic.Int64
	wanted   chan struct{}

	arriving sync.Mutex
	arrived  []*Quote
	// loading is closed once the quotes have been read, or that has failed with err.
	loading *loading

	mu     sync.RWMutex
	index  map[string]int
	keys   []board.Keys
	quotes []*Quote
	// Each change has the next version. Versions has the latest of each quote, and pages that of each quotePage of them,
	// so that a client of all symbols has to remember only a number for each page.
	version         uint64
	versions, pages []uint64
}

const quotePage = 256

func (b *quoteBoard) mark(i int) {
	if i == len(b.versions) {
		b.versions = append(b.versions, 0)
	}
	if i/quotePage == len(b.pages) {
		b.pages = append(b.pages, 0)
	}
	b.version++
	b.versions[i], b.pages[i/quotePage] = b.version, b.version
}

// changed returns the news of the first page, from one on, that has changed since it was seen.
func (b *quoteBoard) changed(seen *[]uint64, from int) (quotes []*Quote, page int, found bool) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	*seen = append(*seen, make([]uint64, len(b.pages)-len(*seen))...)
	for page = from; page < len(b.pages); page++ {
		if b.pages[page] == (*seen)[page] {
			continue
		}
		for i := page * quotePage; i < min((page+1)*quotePage, len(b.quotes)); i++ {
			if b.versions[i] > (*seen)[page] {
				quotes = append(quotes, b.quotes[i])
			}
		}
		(*seen)[page] = b.pages[page]
		return quotes, page, true
	}
	return nil, page, false
}

type loading struct {
	done chan struct{}
	err  error
}

func (b *quoteBoard) init() {
	b.wanted, b.index, b.loading = make(chan struct{}, 1), map[string]int{}, &loading{done: make(chan struct{})}
}

// loaded tells those who wait how it went. After an error, or when the quotes are no longer followed, others wait anew.
func (b *quoteBoard) loaded(err error, current bool) {
	b.arriving.Lock()
	defer b.arriving.Unlock()
	select {
	case <-b.loading.done:
	default:
		b.loading.err = err
		close(b.loading.done)
	}
	if !current {
		b.loading = &loading{done: make(chan struct{})}
	}
}

func (b *quoteBoard) want() {
	b.wantedAt.Store(time.Now().UnixNano())
	signal(b.wanted)
}

func (b *quoteBoard) idle() bool { return time.Since(time.Unix(0, b.wantedAt.Load())) > idleAfter }

// awaitQuotes returns once the board is up to date.
func (h *Hub) awaitQuotes(ctx context.Context) error {
	b := &h.quotes
	b.want()
	b.arriving.Lock()
	l := b.loading
	b.arriving.Unlock()
	select {
	case <-l.done:
		return l.err
	case <-h.done:
		return errEnded
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Quotes returns a page of them, and the place of the next. Only the first call after a quiet time waits for Redis.
func (h *Hub) Quotes(ctx context.Context, q board.Query) ([]*Quote, board.Place, error) {
	if err := h.awaitQuotes(ctx); err != nil {
		return nil, board.Place{}, err
	}
	b := &h.quotes
	b.mu.RLock()
	defer b.mu.RUnlock()
	indexes, next := q.Select(b.keys)
	page := make([]*Quote, len(indexes))
	for i, at := range indexes {
		page[i] = b.quotes[at]
	}
	return page, next, nil
}

func (b *quoteBoard) get(symbol string) *Quote {
	if i, ok := b.index[symbol]; ok {
		return b.quotes[i]
	}
	return nil
}

func (h *Hub) arrive(quote ticker.Quote, came time.Time, read bool) {
	q := &Quote{Quote: quote, came: came, read: read}
	q.JSON = sync.OnceValue(func() []byte { return encode(h.log, &q.Quote, nil) })
	h.quotes.arriving.Lock()
	defer h.quotes.arriving.Unlock()
	h.quotes.arrived = append(h.quotes.arrived, q)
}

// replaces reports whether q is news. Ticks only rise, but for a reset or a rewind. So another quote with no more of them is old news
// if it was read before the old one came, or was emitted before that was read.
func (q *Quote) replaces(old *Quote) bool {
	switch {
	case old == nil:
		return q.Ticks > 0
	case q.Ticks > old.Ticks:
		return true
	case q.Ticks == old.Ticks && slices.Equal(q.Row(), old.Row()):
		return false
	case q.read:
		return q.came.After(old.came)
	}
	return !old.read || q.came.Sub(old.came) > 5*time.Second
}

// enter puts what has arrived on the board. It tells of the changes while no client can begin.
func (b *quoteBoard) enter(tell func(changed []*Quote)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.arriving.Lock()
	arrived := b.arrived
	b.arrived = nil
	b.arriving.Unlock()
	changed := arrived[:0]
	for _, q := range arrived {
		if q.replaces(b.get(q.Symbol)) && b.put(q) {
			changed = append(changed, q)
		}
	}
	tell(changed)
}

// put removes a quote that has no ticks, and reports whether it has some.
func (b *quoteBoard) put(q *Quote) bool {
	i, known := b.index[q.Symbol]
	last := len(b.quotes) - 1
	switch {
	case q.Ticks == 0:
		b.keys[i], b.quotes[i], b.index[b.quotes[last].Symbol] = b.keys[last], b.quotes[last], i
		b.keys, b.quotes = b.keys[:last], b.quotes[:last]
		delete(b.index, q.Symbol)
	case known:
		b.keys[i], b.quotes[i] = board.KeysOf(&q.Quote), q
	default:
		i = last + 1
		b.index[q.Symbol], b.keys, b.quotes = i, append(b.keys, board.KeysOf(&q.Quote)), append(b.quotes, q)
	}
	b.mark(i)
	return q.Ticks > 0
}
