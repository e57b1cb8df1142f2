package report

import (
	"slices"
	"strings"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/probe"
)

// verdictsAcross is how many verdicts fit along a chart as wide as the page.
const verdictsAcross = 10

// sweeps charts each outcome against the varied value. A mark is a column, and has its colour.
func (h *htmlReport) sweeps() []htmlBlock {
	s, ok := sweepOf(h.Result)
	if !ok {
		return nil
	}
	x := svgAxis{Name: s.path, place: func(i float64) float64 { return (i + 0.5) / float64(len(s.values)) }}
	for i, value := range s.values {
		x.tick(float64(i), value)
	}
	x = x.thinned()
	figures := sweepFigures(h.Result)
	var blocks []htmlBlock
	for _, f := range figures {
		b, y := htmlBlock{Title: capitalised(f.label), Half: len(figures) > 1}, sweepAxis(s, f)
		for _, series := range s.series {
			p := svgPlot{Caption: series.name, Height: max(180/len(s.series), 100), X: x, Y: y}
			var curve []svgPoint
			var said []string
			for i, run := range series.runs {
				if run == nil {
					continue
				}
				value, text, known := f.read(run)
				point, c := svgPoint{x.at(float64(i)), y.at(value)}, h.columnOf(run)
				label := svgLabel{Point: point, Text: text, Minor: x.Ticks[i].Minor}
				if run.Limit == nil && len(s.values) <= verdictsAcross/min(len(figures), 2) {
					label.Verdict = verdictWord(run.Verdict)
					label.Tone = htmlTones[label.Verdict]
				}
				p.Labels, said = append(p.Labels, label), append(said, text+" at "+s.values[i])
				if known {
					curve = append(curve, point)
					p.mark(c.Class, c.Shape, []svgPoint{point})
				}
			}
			p.line("line plain", curve)
			p.Title = f.label + " of " + series.name + " against " + s.path + ": " + strings.Join(said, ", ")
			b.Plots = append(b.Plots, p)
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// sweepAxis has no labels of its own, since each point has its value beside it.
func sweepAxis(s sweep, f sweepFigure) svgAxis {
	var greatest float64
	for _, series := range s.series {
		for _, run := range series.runs {
			if run != nil {
				value, _, _ := f.read(run)
				greatest = max(greatest, value)
			}
		}
	}
	y := svgAxis{place: func(value float64) float64 { return 0.7 * value / greatest }}
	y.tick(0, "0")
	return y
}

func (h *htmlReport) columnOf(run *result.Run) *htmlColumn {
	return h.columns[slices.IndexFunc(h.columns, func(c *htmlColumn) bool { return c.run == run })]
}

// limitBlocks shows how a search closed in on a column's limit.
func limitBlocks(c *htmlColumn) []htmlBlock {
	limit := c.run.Limit
	if limit == nil {
		return nil
	}
	b := tableBlock("limit of "+c.Name+": "+limitCell(c.run), limitSteps(c.run), 3)
	b.Text = []string{capitalised(paragraph([]string{describeLimit(c.run)}))}
	if len(limit.Steps) < 2 {
		return []htmlBlock{b}
	}
	var greatest float64
	p := svgPlot{Title: "The rate of each step, for " + c.Name, Caption: "peak rate", Note: "filled: the checks held", Height: 110}
	p.X = svgAxis{Name: "step", place: func(i float64) float64 { return (i + 0.5) / float64(len(limit.Steps)) }}
	for i, step := range limit.Steps {
		p.X.tick(float64(i), countLabel(float64(i+1)))
		greatest = max(greatest, step.Rate)
	}
	p.X, p.Y = p.X.thinned(), laneAxis(greatest, countLabel)
	var all, held, others []svgPoint
	for i, step := range limit.Steps {
		point := svgPoint{p.X.at(float64(i)), p.Y.at(step.Rate)}
		if all = append(all, point); step.Outcome == probe.CheckPass {
			held = append(held, point)
		} else {
			others = append(others, point)
		}
	}
	p.line("guide "+c.Class, all)
	p.mark(c.Class+" solid", c.Shape, held)
	p.mark(c.Class+" hollow", c.Shape, others)
	b.Plots = []svgPlot{p}
	return []htmlBlock{b}
}
