package report

import (
	"crypto/sha256"
	_ "embed" // the page's template and style
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/probe"
)

var (
	//go:embed html.tmpl
	htmlSource string
	//go:embed html.css
	htmlStyle string
)

// HTML writes the report as one page that needs no network and runs no script.
func HTML(w io.Writer, r *result.Result) error {
	layout, err := template.New("").Funcs(template.FuncMap{
		"text":   printable,
		"lines":  printableLines,
		"across": func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
		"down":   func(share float64) string { return fmt.Sprintf("%.1f%%", 100*(1-share)) },
	}).Parse(htmlSource)
	if err != nil {
		return err
	}
	return layout.ExecuteTemplate(w, "page", newHTMLReport(r).page())
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	return strings.Join(lines, "\n")
}

// An htmlPage is all that the template draws.
type htmlPage struct {
	Style     template.CSS
	StyleHash string

	Name, Provenance, Headline string
	Verdict                    []string // its clauses
	Notices                    []htmlNotice
	Summaries                  []htmlSummary
	Definitions                []string
	Sections                   []htmlSection
}

type htmlSection struct {
	ID, Title, Lead string
	Blocks          []htmlBlock
}

// An htmlBlock is drawn in the order of its fields, each only if it is set.
type htmlBlock struct {
	Half    bool          // of a wide page
	Columns []*htmlColumn // that it is about
	Title   string
	Text    []string
	Legend  []*htmlColumn
	Plots   []svgPlot
	Table   *htmlTable
	Fields  []htmlField
	Code    string
	Notes   []string
	Folded  *htmlField
}

type htmlField struct{ Name, Value string }

// An htmlColumn is a run, and how it looks wherever it appears.
type htmlColumn struct {
	Name         string
	Class, Shape string
	run          *result.Run
}

// These are the counts of html.css and html.tmpl. They share no factor, so 140
// columns each get a look of their own.
const htmlColours, htmlDashes, htmlShapes = 7, 4, 5

type htmlReport struct {
	*result.Result
	columns []*htmlColumn
}

func newHTMLReport(r *result.Result) *htmlReport {
	h := &htmlReport{Result: r}
	for i := range r.Runs {
		h.columns = append(h.columns, &htmlColumn{
			Name: r.Runs[i].Name, run: &r.Runs[i],
			Class: fmt.Sprintf("c%d d%d", i%htmlColours, i%htmlDashes), Shape: fmt.Sprint(i % htmlShapes),
		})
	}
	return h
}

// each gathers the blocks of every column.
func (h *htmlReport) each(blocks func(*htmlColumn) []htmlBlock) []htmlBlock {
	var all []htmlBlock
	for _, c := range h.columns {
		for _, b := range blocks(c) {
			if b.Columns = []*htmlColumn{c}; !strings.HasPrefix(b.Title, c.Name+" against ") {
				b.Title = capitalised(b.Title)
			}
			all = append(all, b)
		}
	}
	return all
}

func (h *htmlReport) page() htmlPage {
	// A browser reads CRLF as LF before it hashes, and a checkout may have CRLF.
	style := strings.ReplaceAll(htmlStyle, "\r\n", "\n")
	hash := sha256.Sum256([]byte(style))
	p := htmlPage{
		Style: template.CSS(style), StyleHash: "sha256-" + base64.StdEncoding.EncodeToString(hash[:]),
		Verdict: h.verdict(), Notices: h.notices(), Summaries: h.summaries(),
	}
	p.Name, p.Provenance, p.Headline = h.heading()
	said := ""
	for _, s := range p.Summaries {
		said += s.Sentence
	}
	p.Definitions = definitions(said)
	p.Sections = slices.DeleteFunc([]htmlSection{
		{"figures", "Side by side", "", h.figures(p.Definitions)},
		{"sweep", "The outcome for each value", "", h.sweeps()},
		{"limit", "The breaking rate", "", h.each(limitBlocks)},
		{"baseline", "Against the baseline", "", h.each(baselineBlocks)},
		{"checks", "Checks", "", h.each(checkBlocks)},
		{"time", "Over time", "Every chart here has the same time axis, and the columns of a chart share one scale.", h.overTime()},
		{"wave", "The largest wave, close up", "A wave is many keys refilling together. Time counts from the dashed line, " +
			"where it was large enough to be one.", h.closeWaves()},
		{"close", "The largest herd of each column, close up", "Time counts from the herd's first call. Dashed lines mark that call " +
			"and the fill. The charts hold all keys, and the columns share their vertical scales.", h.closeHerds()},
		{"herds", "Herds against λ×T", "", h.herdSizes()},
		{"latency", "Latency", "It counts from the time at which a request was scheduled. A blocked request waited for an origin call.", h.latency()},
		{"statements", "The worst statements", "", h.each(statementBlocks)},
		{"keys", "The worst keys", "", h.each(keyBlocks)},
		{"streams", "Streams", "", h.each(streamBlocks)},
		{"estimates", "Estimates", "Nothing counted these calls. An estimate can warn, and can never pass.", h.each(h.estimateBlocks)},
		{"why", "Why, and what to change", "", slices.Concat(h.reasons(), h.each(adviceBlocks))},
		{"events", "Done beside the load", "", h.each(eventBlocks)},
		{"run", "How it was run", "", h.method()},
	}, func(s htmlSection) bool { return len(s.Blocks) == 0 })
	return p
}

// capitalised leaves alone a first word that a capital would spoil.
func capitalised(sentence string) string {
	if !plainWord.MatchString(sentence) {
		return sentence
	}
	return strings.ToUpper(sentence[:1]) + sentence[1:]
}

type htmlTable struct {
	Header []htmlCell
	Rows   [][]htmlCell
}

type htmlCell struct {
	Text, Class string
	Column      *htmlColumn
}

// longCell is the length past which a cell may be broken anywhere.
const longCell = 28

// htmlTones colours the words that are a judgement.
var htmlTones = map[string]string{
	verdictWord(probe.Stampede): "bad", verdictWord(probe.Stalled): "bad", verdictWord(probe.Leaking): "bad",
	string(probe.Protected): "good", string(probe.Inconclusive): "unsure",
	string(probe.CheckPass): "good", string(probe.CheckFail): "bad",
	string(result.Stampedes): "bad", string(result.Leaks): "bad", string(result.Holds): "good",
	string(result.Regressed): "bad", strings.ToUpper(string(result.Regressed)): "bad", string(result.Improved): "good",
	notMeasured: "absent",
}

// tableBlock sets a grid as figures, but for the columns that hold words.
func tableBlock(title string, g grid, words ...int) htmlBlock {
	cells := func(row []string) []htmlCell {
		var all []htmlCell
		for i, text := range row {
			class := htmlTones[text]
			if slices.Contains(words, i) {
				class += " words"
			}
			if len(text) > longCell {
				class += " long"
			}
			all = append(all, htmlCell{Text: text, Class: strings.TrimSpace(class)})
		}
		return all
	}
	t := &htmlTable{Header: cells(g.header)}
	for _, row := range g.rows {
		t.Rows = append(t.Rows, cells(row))
	}
	return htmlBlock{Title: title, Table: t, Notes: g.notes()}
}
