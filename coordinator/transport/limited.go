package transport

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/ticklane/ticklane/coordinator/resp"
)

var errNoList = errors.New("the reply is no list")

// A limitedReply keeps the start of a raw reply, and lets the rest pass.
type limitedReply struct {
	raw   []byte
	limit int
	cut   bool
}

func (l *limitedReply) Write(p []byte) (int, error) {
	kept := p[:min(len(p), l.limit-len(l.raw))]
	l.raw = append(l.raw, kept...)
	l.cut = l.cut || len(kept) < len(p)
	return len(p), nil
}

// ReadFrom spares io.Copy a buffer for each text.
func (l *limitedReply) ReadFrom(r io.Reader) (int64, error) {
	start := len(l.raw)
	text, sized := r.(*io.LimitedReader)
	if sized && text.N > int64(l.limit-start) {
		l.limit = start // a part of it would be of no use
	}
	if !sized || l.limit == start {
		return io.Copy(struct{ io.Writer }{l}, r)
	}
	if cap(l.raw)-start < int(text.N) {
		l.raw = slices.Grow(l.raw, max(int(text.N), min(start, l.limit-start)))
	}
	n, err := io.ReadFull(text.R, l.raw[start:start+int(text.N)])
	l.raw = l.raw[:start+n]
	text.N -= int64(n)
	return int64(n), err
}

// value returns the reply to a read of streams as a map from each to its entries, and any other as a list
// of texts. Those are all pieces of the reply, where go-redis would allocate each.
func (l *limitedReply) value(ofStreams bool) (any, error) {
	r := &rawReply{rest: unsafe.String(unsafe.SliceData(l.raw), len(l.raw))} // nothing writes to it any more
	switch {
	case !strings.ContainsRune("*%_", rune(r.rest[0])):
		return nil, errNoList
	case ofStreams:
		return r.streams(), nil
	}
	texts := make([]any, 0, r.length())
	for range cap(texts) {
		if text := r.text(); !r.ended {
			texts = append(texts, text)
		}
	}
	return texts, nil
}

// A rawReply is what is left of one. If it has another shape than is asked for, the texts are wrong or empty.
type rawReply struct {
	rest string
	// ended is set once more was asked for than there is.
	ended bool
}

func (r *rawReply) streams() map[any]any {
	streams, inPairs := map[any]any{}, r.rest[0] == '*' // as in RESP2
	for range r.length() {
		if inPairs {
			r.length()
		}
		if key := r.text(); !r.ended {
			streams[key] = r.entries()
		}
	}
	return streams
}

func (r *rawReply) entries() []resp.Entry {
	entries := make([]resp.Entry, r.length())
	var texts []string
	for i := range entries {
		r.length()
		if entries[i].ID = r.text(); r.ended {
			return entries[:i]
		}
		n := r.length()
		if len(texts) < n {
			texts = make([]string, max(n, min(n*(len(entries)-i), 4096)))
		}
		for j := 0; j < n && !r.ended; j++ {
			texts[j] = r.text()
		}
		if r.ended {
			entries[i].Cut = true
			return entries[:i+1]
		}
		entries[i].Fields, texts = texts[:n:n], texts[n:]
	}
	return entries
}

// number takes the line that begins a list or a text. That of a null is -1.
func (r *rawReply) number() (n int) {
	s, i := r.rest, 1
	for ; i < len(s) && '0' <= s[i] && s[i] <= '9'; i++ {
		n = n*10 + int(s[i]-'0')
	}
	if i == 1 {
		n = -1
	}
	for i < len(s) && s[i] != '\n' {
		i++
	}
	r.rest, r.ended = s[min(i+1, len(s)):], r.ended || i >= len(s)
	return n
}

// length is number for a list, but no more than there can be left, and one.
func (r *rawReply) length() int { return min(max(r.number(), 0), len(r.rest)/len("_\r\n")+1) }

func (r *rawReply) text() (text string) {
	switch n := r.number(); {
	case n < 0:
	case n > len(r.rest)-len("\r\n"):
		r.rest, r.ended = "", true
	default:
		text, r.rest = r.rest[:n], r.rest[n+len("\r\n"):]
	}
	return text
}
