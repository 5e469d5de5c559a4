package quote

// Seq is a tick's place in the order in which its symbol's ticks were stored. Major is compared first.
type Seq struct{ Major, Minor uint64 }

// Before reports whether s was stored before t.
func (s Seq) Before(t Seq) bool {
	return s.Major < t.Major || s.Major == t.Major && s.Minor < t.Minor
}
