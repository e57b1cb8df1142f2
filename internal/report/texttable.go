package report

import (
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/stampede/stampede/probe"
)

const (
	columnGap = 3
	narrowGap = 2
	// Longer labels and names are folded, to leave room for figures.
	maxLabelWidth = 30
	maxNameWidth  = 22
)

// sideBySide draws the comparison, as several tables if one would not fit.
func (p *page) sideBySide(g grid) {
	widths := g.widths()
	widths[0] = min(widths[0], maxLabelWidth, p.Width/2)
	room := p.Width - widths[0]
	named := make([]int, len(widths))
	for c, name := range g.header {
		named[c] = max(widths[c], widthOf(printable(name)))
	}
	wholeNames := span(named[1:])+columnGap <= room
	if !wholeNames && p.narrowTable(g.unpaired()) {
		return
	}
	for c := 1; c < len(widths); c++ {
		if !wholeNames {
			named[c] = max(widths[c], min(named[c], maxNameWidth))
		}
		widths[c] = min(named[c], room-columnGap)
	}

	// Of the splits into fewest tables, take the most even.
	groups := split(widths, room, len(widths))
	for most := 1; most < len(widths); most++ {
		if even := split(widths, room, most); len(even) == len(groups) {
			groups = even
			break
		}
	}
	for i, columns := range groups {
		if i > 0 {
			p.gap()
		}
		p.table(g, append([]int{0}, columns...), widths, 1, columnGap)
	}
	p.notes(g)
}

// narrowTable draws g as one table if it fits with less space between the
// columns, and with names broken at their hyphens.
func (p *page) narrowTable(g grid) (fits bool) {
	widths := g.widths()
	columns := make([]int, len(widths))
	spare := p.Width + narrowGap
	for c, name := range g.header {
		for _, part := range strings.SplitAfter(printable(name), "-") {
			widths[c] = max(widths[c], widthOf(part))
		}
		columns[c], spare = c, spare-widths[c]-narrowGap
	}
	if spare < 0 {
		return false
	}
	for c, name := range g.header {
		if lack := widthOf(printable(name)) - widths[c]; 0 < lack && lack <= spare {
			widths[c], spare = widths[c]+lack, spare-lack
		}
	}
	p.table(g, columns, widths, 1, narrowGap)
	p.notes(g)
	return true
}

// foldCell breaks after hyphens, and elsewhere only where it must.
func foldCell(cell string, width int) []string {
	var lines []string
	line := ""
	for _, part := range strings.SplitAfter(printable(cell), "-") {
		if line != "" && widthOf(line+part) > width {
			lines, line = append(lines, fold(line, width)...), ""
		}
		line += part
	}
	return append(lines, fold(line, width)...)
}

// split groups the columns after the first so that each group fits the room, and
// has no more than most of them.
func split(widths []int, room, most int) [][]int {
	var groups [][]int
	left := 0
	for c := 1; c < len(widths); c++ {
		if widths[c]+columnGap > left || len(groups[len(groups)-1]) == most {
			groups, left = append(groups, nil), room
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], c)
		left -= widths[c] + columnGap
	}
	return groups
}

// herds draws a herdList.
func (p *page) herds(title string, g grid) { p.list(title, g, 3, columnGap) }

// list draws a titled table. Its widest columns, in practice the names, give way until it fits.
func (p *page) list(title string, g grid, wordColumns, gap int) {
	widths := g.widths()
	columns := make([]int, len(widths))
	for c, name := range g.header {
		columns[c], widths[c] = c, min(max(widths[c], widthOf(name)), p.Width)
	}
	for span(widths)-(columnGap-gap)*(len(widths)-1) > p.Width {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	p.gap()
	p.wrap(title, text.Bold)
	p.table(g, columns, widths, wordColumns, gap)
	p.notes(g)
}

func (p *page) notes(g grid) {
	for _, note := range g.notes() {
		p.wrap(note, text.Faint)
	}
}

// widths gives the widest cell of each column, the header aside.
func (g grid) widths() []int {
	widths := make([]int, len(g.header))
	for _, row := range g.rows {
		for c, cell := range row {
			widths[c] = max(widths[c], widthOf(printable(cell)))
		}
	}
	return widths
}

// span is the width of columns set side by side.
func span(widths []int) int {
	total := -columnGap
	for _, width := range widths {
		total += width + columnGap
	}
	return total
}

// table draws some columns of g. The first few hold words, and are set to the left.
func (p *page) table(g grid, columns, widths []int, wordColumns, gap int) {
	style := table.StyleDefault
	style.Options = table.Options{SeparateColumns: true}
	style.Box.PaddingLeft, style.Box.PaddingRight = "", ""
	style.Box.MiddleVertical = strings.Repeat(" ", gap)
	style.Format.Header = text.FormatDefault // upper case would turn λ into Λ
	t := table.NewWriter()
	t.SetStyle(style)

	var configs []table.ColumnConfig
	for i := range columns {
		align := text.AlignRight
		if i < wordColumns {
			align = text.AlignLeft
		}
		configs = append(configs, table.ColumnConfig{Number: i + 1, Align: align, AlignHeader: align})
	}
	t.SetColumnConfigs(configs)

	draw := func(cells []string, colours func(c int) text.Colors) table.Row {
		var row table.Row
		for _, c := range columns {
			lines := foldCell(cells[c], widths[c])
			for i := range lines {
				lines[i] = p.paint(lines[i], colours(c))
			}
			row = append(row, strings.Join(lines, "\n"))
		}
		return row
	}
	t.AppendHeader(draw(g.header, func(int) text.Colors { return bold }))
	for _, cells := range g.rows {
		t.AppendRow(draw(cells, func(c int) text.Colors {
			switch {
			case c > 0 && (cells[0] == verdictLabel && g.header[0] == "" || g.header[c] == verdictLabel && g.header[0] != ""):
				return verdictColours(probe.Verdict(strings.ToLower(cells[c])))
			case cells[c] == notMeasured:
				return faint
			}
			return nil
		}))
	}
	for line := range strings.SplitSeq(t.Render(), "\n") {
		p.line(line)
	}
}
