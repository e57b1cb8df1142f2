package main

import (
	"fmt"
	"slices"
	"strings"
)

// A table is what a benchmark found.
type table interface {
	markdown() string
	missed() bool
}

// A row is one measured figure. One with no target is only for the record.
type row struct {
	measure, figure, target string
	met                     bool
}

func (r row) missed() bool { return r.target != "" && !r.met }

type figures []row

func (rows figures) missed() bool { return slices.ContainsFunc(rows, row.missed) }

func (rows figures) markdown() string {
	var out strings.Builder
	out.WriteString("| measure | figure | target | outcome |\n|---|---|---|---|\n")
	for _, r := range rows {
		target, outcome := r.target, "met"
		switch {
		case r.missed():
			outcome = "**missed**"
		case target == "":
			target, outcome = "none", ""
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s |\n", r.measure, r.figure, target, outcome)
	}
	return out.String()
}

// A comparison sets our figure beside a peer's, from the same run.
type comparison struct {
	measure, ours, peer string
	ratio               float64
	must, aim           goal
}

// A goal with no text is none.
type goal struct {
	text string
	met  bool
}

func (g goal) String() string {
	switch {
	case g.text == "":
		return ""
	case g.met:
		return g.text + ": met"
	}
	return g.text + ": **missed**"
}

type comparisons []comparison

// missed looks only at what must be reached.
func (rows comparisons) missed() bool {
	return slices.ContainsFunc(rows, func(c comparison) bool { return !c.must.met })
}

func (rows comparisons) markdown() string {
	var out strings.Builder
	out.WriteString("| measure | stampede | beside | ratio | must reach | aim for |\n|---|---|---|---|---|---|\n")
	for _, c := range rows {
		fmt.Fprintf(&out, "| %s | %s | %s | %.3g× | %v | %v |\n", c.measure, c.ours, c.peer, c.ratio, c.must, c.aim)
	}
	return out.String()
}
