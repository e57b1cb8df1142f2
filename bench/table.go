package main

import (
	"fmt"
	"strings"
)

// A row is one measured figure. One with no target is only for the record.
type row struct {
	measure, figure, target string
	met                     bool
}

func (r row) missed() bool { return r.target != "" && !r.met }

func markdown(rows []row) string {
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
