package board

// A Screen is the room for a drawing, in cells.
type Screen struct {
	Width, Height int
	Colour        bool
}

// tint makes text green after a rise and red after a fall.
func (s Screen) tint(text string, sign int) string {
	switch {
	case !s.Colour || sign == 0:
		return text
	case sign > 0:
		return "\x1b[32m" + text + "\x1b[0m"
	}
	return "\x1b[31m" + text + "\x1b[0m"
}

// clip keeps a line from wrapping.
func (s Screen) clip(line string) string {
	cells := []rune(line)
	return string(cells[:min(len(cells), max(s.Width-1, 1))])
}
