package resp

// An Entry is one of a stream: its ID, and its names and values in turn.
type Entry struct {
	ID     string
	Fields []string
	// Cut is set in place of those if its reply was cut there.
	Cut bool
}

// Entries returns a list of those.
func (r Reply) Entries() []Entry {
	entries, typed := r.Value.([]Entry)
	if typed {
		return entries
	}
	for item := range r.Items() {
		entries = append(entries, Entry{ID: item.At(0).Text(), Fields: item.At(1).Texts()})
	}
	return entries
}
