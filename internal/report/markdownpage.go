package report

import (
	"regexp"
	"strings"
)

// A markdown collects the blocks of a report. Its methods take plain text.
type markdown struct{ blocks []string }

// markup uses entities where a backslash would not do in a table's cell, or beside code.
var markup = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "&#96;", `\`, "&#92;",
	"|", `\|`, "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "~", `\~`, "$", `\$`, "#", `\#`, "{", `\{`,
)

// linkable matches a word that a forge would turn into a mention, a link, a
// reference or an emoji. Escapes do not stop that, and only code does.
var linkable = regexp.MustCompile(strings.ReplaceAll(`W*(?:@|://|(?i:www\.|GH-\d)|[#!%]\w|:[\w+-]+:)(?:W*[\w/}=])?`, "W", "[^\\s|<>()\\\\`]"))

func markdownText(text string) string {
	text = printable(text)
	var out strings.Builder
	done := 0
	for _, word := range linkable.FindAllStringIndex(text, -1) {
		out.WriteString(markup.Replace(text[done:word[0]]) + "`" + text[word[0]:word[1]] + "`")
		done = word[1]
	}
	// Two spans that touch become one.
	return strings.TrimSpace(strings.ReplaceAll(out.String(), "``", "") + markup.Replace(text[done:]))
}

// blockMark matches up to what would start a list or a rule, or one of GitLab's commands.
var blockMark = regexp.MustCompile(`^(?:(\d+)([.)])|([-+=/]))`)

func markdownLine(text string) string {
	return blockMark.ReplaceAllString(markdownText(text), `$1\$2$3`)
}

func (m *markdown) add(block string) { m.blocks = append(m.blocks, block) }

func (m *markdown) heading(text string) { m.add("### " + markdownText(text)) }

func (m *markdown) paragraph(text string) {
	if text != "" {
		m.add(markdownLine(text))
	}
}

// lead adds a paragraph whose opening words are bold.
func (m *markdown) lead(opening, rest string) {
	m.add(strings.TrimSpace("**" + markdownText(opening) + "** " + markdownText(rest)))
}

func (m *markdown) bullets(items []string) {
	var lines []string
	for _, item := range items {
		lines = append(lines, "- "+markdownLine(item))
	}
	if lines != nil {
		m.add(strings.Join(lines, "\n"))
	}
}

// code adds one line, whose own backticks cannot end the block.
func (m *markdown) code(line string) {
	fence := "```"
	for strings.Contains(line, fence) {
		fence += fence
	}
	m.add(fence + "\n" + printable(line) + "\n" + fence)
}

// table sets the first few columns, which hold words, to the left.
func (m *markdown) table(g grid, wordColumns int) {
	row := func(cells []string, write func(c int, cell string) string) string {
		line := "|"
		for c, cell := range cells {
			line += " " + write(c, cell) + " |"
		}
		return line
	}
	text := func(_ int, cell string) string { return markdownText(cell) }
	lines := []string{row(g.header, text), row(g.header, func(c int, _ string) string {
		if c < wordColumns {
			return "---"
		}
		return "--:"
	})}
	for _, cells := range g.rows {
		lines = append(lines, row(cells, text))
	}
	m.add(strings.Join(lines, "\n"))
}

// figures adds a table, and explains the marks in it.
func (m *markdown) figures(g grid, wordColumns int) {
	m.table(g, wordColumns)
	for _, note := range g.notes() {
		m.paragraph(note)
	}
}

// folded hides what fill adds, if anything, behind a summary in our own words.
func (m *markdown) folded(summary string, fill func(*markdown)) {
	var inner markdown
	if fill(&inner); len(inner.blocks) > 0 {
		m.add("<details><summary>" + summary + "</summary>\n\n" + inner.String() + "\n</details>")
	}
}

func (m *markdown) String() string { return strings.Join(m.blocks, "\n\n") + "\n" }
