package cmd

import (
	"os"

	"golang.org/x/term"

	"wireproof/report"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// styleFor suits text to the terminal that file is, or to a log if it is none.
func styleFor(file *os.File) report.Style {
	style := report.Style{Width: 80}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		style.Width = width
	}
	style.Terminal = obeysEscapes(file) && os.Getenv("TERM") != "dumb"
	style.Color = style.Terminal && os.Getenv("NO_COLOR") == ""
	return style
}
