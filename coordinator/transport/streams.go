package transport

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/ticklane/ticklane/coordinator/resp"
)

var errNoStreams = errors.New("the reply has no streams")

// readStreams returns a raw reply to XREAD or XREADGROUP as a map from each stream to its entries. Their
// texts are all pieces of the reply, where go-redis would allocate each.
func readStreams(raw []byte) (any, error) {
	r := rawReply(unsafe.String(unsafe.SliceData(raw), len(raw))) // nothing writes to it any more
	if !strings.ContainsRune("*%_", rune(r[0])) {
		return nil, errNoStreams
	}
	streams, inPairs := map[any]any{}, r[0] == '*' // as in RESP2
	for range r.length() {
		if inPairs {
			r.length()
		}
		key := r.text()
		streams[key] = r.entries()
	}
	return streams, nil
}

// A rawReply is the rest of one that go-redis has found to be whole. If it has another shape than is asked for, the texts are wrong or empty.
type rawReply string

func (r *rawReply) entries() []resp.Entry {
	entries := make([]resp.Entry, r.length())
	var texts []string
	for i := range entries {
		r.length()
		entries[i].ID = r.text()
		n := r.length()
		if len(texts) < n {
			texts = make([]string, max(n, min(n*(len(entries)-i), 4096)))
		}
		entries[i].Fields, texts = texts[:n:n], texts[n:]
		for j := range n {
			entries[i].Fields[j] = r.text()
		}
	}
	return entries
}

// length takes the line that begins a list or a text. That of a null is 0, and none is more than what is left.
func (r *rawReply) length() (n int) {
	s, i := *r, 1
	for ; i < len(s) && '0' <= s[i] && s[i] <= '9'; i++ {
		n = n*10 + int(s[i]-'0')
	}
	for i < len(s) && s[i] != '\n' {
		i++
	}
	*r = s[min(i+1, len(s)):]
	return min(max(n, 0), len(*r))
}

func (r *rawReply) text() string {
	n := r.length()
	if n > len(*r)-len("\r\n") {
		return ""
	}
	text := (*r)[:n]
	*r = (*r)[n+len("\r\n"):]
	return string(text)
}
