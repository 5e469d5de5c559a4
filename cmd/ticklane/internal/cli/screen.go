package cli

import (
	"os"

	"golang.org/x/term"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/board"
)

// Screen describes stdout as it is now. A file or a pipe gets no colours.
func (a *App) Screen() board.Screen {
	width, height, err := term.GetSize(int(a.Stdout.Fd()))
	colour := err == nil && os.Getenv("NO_COLOR") == ""
	if err != nil || width == 0 || height == 0 {
		width, height = 100, 24
	}
	return board.Screen{Width: width, Height: height, Colour: colour}
}
