package keyfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/stampede/stampede/internal/suggest"
)

const (
	// The header is looked for in this much of the file, below any title.
	headRows  = 20
	headBytes = 64 << 10
	// noSeparator reads each line as one cell.
	noSeparator = '\x1f'
)

var separators = []rune{',', ';', '\t', '|'}

// A row is a line with something in it, as one separator splits it.
type row struct {
	cells     []string
	line      int
	separator rune
}

// A layout says where the keys are.
type layout struct {
	separator rune
	column    int
	header    row // zero if there is none
}

func (l *keyList) readTable(text, column string) error {
	where, err := l.locate(head(text), column)
	if err != nil {
		return err
	}
	// Lazy quotes let 5" through, but would let an open quote swallow rows too.
	err = l.readColumn(text, where, false)
	if errors.Is(err, csv.ErrBareQuote) {
		err = l.readColumn(text, where, true)
	}
	if fault, ok := errors.AsType[*csv.ParseError](err); ok {
		return l.errorf(fault.StartLine, `a cell's quotes do not pair up; end the cell with a quote, and write one inside it as ""`)
	}
	if last := len(l.keys) - 1; last > 0 && totalRow.MatchString(l.keys[last]) {
		l.keys = l.keys[:last]
	}
	return err
}

func newReader(text string, separator rune, lazy bool) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, lazy, separator != '\t'
	return r
}

// tidy trims the cells, and drops the empty ones at the end.
func tidy(cells []string) []string {
	for i, cell := range cells {
		cells[i] = trim(cell)
		// Exports write ="007" to keep a spreadsheet from dropping the zeros.
		if inner, ok := strings.CutPrefix(cells[i], `="`); ok && strings.HasSuffix(inner, `"`) {
			cells[i] = strings.TrimSuffix(inner, `"`)
		}
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// head gives the first rows as each separator splits them, in the order of
// their lines and then widest first.
func head(text string) []row {
	var rows []row
	for _, separator := range separators {
		r := newReader(text[:min(len(text), headBytes)], separator, true)
		for found := 0; found < headRows; {
			cells, err := r.Read()
			if err != nil {
				break
			}
			line, _ := r.FieldPos(0)
			split := len(cells) > 1
			if cells = tidy(cells); strings.Trim(strings.Join(cells, ""), string(separators)) == "" {
				continue
			}
			found++
			if rows = append(rows, row{cells, line, separator}); !split {
				rows[len(rows)-1].separator = noSeparator
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int {
		if a.line != b.line {
			return a.line - b.line
		}
		return b.width() - a.width()
	})
	return rows
}

// width ranks a line that a separator splits above the same line left whole.
func (r row) width() int {
	if r.separator == noSeparator {
		return 0
	}
	return len(r.cells)
}

func widest(rows []row) row {
	return slices.MaxFunc(rows, func(a, b row) int { return a.width() - b.width() })
}

func fold(heading string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, heading)
}

func (l *keyList) locate(rows []row, column string) (layout, error) {
	if len(rows) == 0 {
		return layout{separator: noSeparator}, nil
	}
	if column == "" {
		return l.locateOnlyColumn(rows)
	}
	if number, err := strconv.Atoi(column); err == nil {
		return l.locateByNumber(rows[0], number)
	}
	matches := func(cell string) bool { return fold(cell) == fold(column) }
	headers := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !slices.ContainsFunc(r.cells, matches) })
	if len(headers) == 0 {
		return layout{}, fmt.Errorf("%s has no column %.64q; %s", l.path, column, hint(column, rows))
	}
	header := widest(headers) // a title may hold the word too
	at := slices.IndexFunc(header.cells, matches)
	if other := slices.IndexFunc(header.cells[at+1:], matches); other >= 0 {
		return layout{}, l.errorf(header.line, "columns %d and %d are both headed %.64q; rename one", at+1, at+other+2, column)
	}
	return layout{header.separator, at, header}, nil
}

func (l *keyList) locateByNumber(first row, number int) (layout, error) {
	if number < 1 || number > len(first.cells) {
		return layout{}, l.errorf(first.line, "there is no column %d; they run from 1 to %d", number, len(first.cells))
	}
	where := layout{separator: first.separator, column: number - 1}
	if bareHeading.MatchString(first.cells[where.column]) {
		where.header = first
	}
	return where, nil
}

// locateOnlyColumn refuses to guess, since a heading that is taken for a key
// would be the hottest one.
func (l *keyList) locateOnlyColumn(rows []row) (layout, error) {
	if wide := widest(rows); len(wide.cells) > 1 {
		return layout{}, l.errorf(wide.line, "there are several columns: %s; name the one with the keys, as in --set keys.column=NAME", quoted(wide.cells))
	}
	first := rows[0]
	if usualHeading.MatchString(first.cells[0]) {
		return layout{first.separator, 0, first}, nil
	}
	doubted := slices.IndexFunc(rows, func(r row) bool { return bareHeading.MatchString(r.cells[0]) })
	if doubted < 0 && strings.ContainsFunc(first.cells[0], unicode.IsDigit) {
		return layout{separator: first.separator}, nil
	}
	r := rows[max(doubted, 0)]
	return layout{}, l.errorf(r.line, "%.64q may be a heading or a key; set keys.column to it if it is a heading, or to 1 if the file has none", r.cells[0])
}

func hint(column string, rows []row) string {
	header := widest(rows).cells
	for _, cells := range [][]string{header, rows[0].cells} {
		if name, ok := suggest.Nearest(column, cells); ok {
			return fmt.Sprintf("did you mean %.64q?", name)
		}
	}
	return "choose from " + quoted(header) + ", or give its number if there is no header"
}

func quoted(cells []string) string {
	const most = 12
	var names []string
	for _, cell := range cells[:min(len(cells), most)] {
		names = append(names, fmt.Sprintf("%.32q", cell))
	}
	if len(cells) > most {
		names = append(names, "...")
	}
	return strings.Join(names, ", ")
}

func (l *keyList) readColumn(text string, where layout, lazy bool) error {
	r := newReader(text, where.separator, lazy)
	r.ReuseRecord = true
	for header := where.header.cells; ; {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := r.FieldPos(0)
		if lazy && slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
			return &csv.ParseError{StartLine: line, Err: csv.ErrQuote}
		}
		switch cells = tidy(cells); {
		case line <= where.header.line, len(cells) <= where.column:
		case slices.Equal(cells, header): // of a second file, joined on
		case header != nil && len(cells) > len(header):
			return l.errorf(line, "this row has %d cells and the header %d, so its key is in doubt; put a cell that holds %q in quotes", len(cells), len(header), where.separator)
		default:
			if err := l.add(cells[where.column], line); err != nil {
				return err
			}
		}
	}
}
