package resp

// An Entry is one of a stream: its ID, and its names and values in turn.
type Entry struct {
	ID     string
	Fields []string
}

// Entries returns a list of those.
func (r Reply) Entries() []Entry {
	entries, typed := r.Value.([]Entry)
	if typed {
		return entries
	}
	for item := range r.Items() {
		entries = append(entries, Entry{item.At(0).Text(), item.At(1).Texts()})
	}
	return entries
}
