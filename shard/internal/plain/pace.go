package plain

import (
	"fmt"

	"github.com/ticklane/ticklane/coordinator/resp"
)

const (
	// MaxEntry bounds an entry, and so one read.
	MaxEntry = 32 << 20
	// StepBytes is about how many bytes of entries a reader works on at a time.
	StepBytes = 4 << 20
	// entryBytes is about what an entry takes beside its texts.
	entryBytes = 64
)

var errOversized = fmt.Errorf("the entry has more than %d MiB, so it was not read, and this letter has only its ID", MaxEntry>>20)

// A Pace says how many entries to ask for, since Redis goes only by their number.
type Pace struct {
	Count, Most int
	// expected is about how many bytes the next reply has.
	expected int
}

// Limit keeps a read from taking more memory than one entry may.
func (p *Pace) Limit(read *resp.Call) { read.Limit, read.Size = MaxEntry, p.expected }

// Enter adapts p to the entries of a read.
func (p *Pace) Enter(entries []Entry, cut bool) {
	if n := len(entries); cut {
		p.Count, p.expected = 1, 0
	} else if n > 0 {
		size := SizeOf(entries[n-1:]) + 8*len(entries[n-1].Fields)
		p.Count, p.expected = max(1, min(2*p.Count, p.Most, StepBytes/size)), min(n*size, StepBytes)
	} else {
		p.expected = 0
	}
}

// SizeOf returns about how much memory some entries take.
func SizeOf(entries []Entry) (bytes int) {
	for i := range entries {
		bytes += entryBytes + entries[i].Size()
	}
	return bytes
}

// Step returns how many of some entries have StepBytes, and their size.
func Step(entries []Entry) (n, bytes int) {
	for ; n < len(entries) && bytes < StepBytes; n++ {
		bytes += SizeOf(entries[n : n+1])
	}
	return n, bytes
}
