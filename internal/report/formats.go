package report

import (
	"io"

	"github.com/stampede/stampede/internal/result"
)

// A Format is one way to draw a result.
type Format struct {
	Name string
	// Write heeds the style only if it draws for a terminal.
	Write func(io.Writer, *result.Result, Style) error
}

// Formats lists them all, the default first.
var Formats = []Format{
	{"text", Text},
	{"html", unstyled(HTML)},
	{"markdown", unstyled(writeMarkdown)},
	{"junit", unstyled(writeJUnit)},
	{"csv", unstyled(writeCSV)},
	{"hgrm", unstyled(writeHgrm)},
	{"json", unstyled(result.Encode)},
}

func unstyled(write func(io.Writer, *result.Result) error) func(io.Writer, *result.Result, Style) error {
	return func(w io.Writer, r *result.Result, _ Style) error { return write(w, r) }
}
