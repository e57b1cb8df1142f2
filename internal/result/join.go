package result

import (
	"cmp"
	"fmt"
	"slices"
)

// A Source is one of the results that were joined into another. Its columns
// stand together, in the order of the sources.
type Source struct {
	// Label tells it from the others: the part of its path that differs.
	Label string `json:"label"`
	// Columns maps the name of each of its columns to the name that it had.
	Columns map[string]string `json:"columns"`
	// Result is all of it but its runs.
	*Result
}

// Join sets the columns of some results side by side. A name that is in more
// than one of them gets its result's label. A single result is returned as it is.
func Join(results []*Result, labels []string) (*Result, error) {
	if len(results) == 1 {
		return results[0], nil
	}
	joined := results[0].header()
	joined.Format = Format
	uses := map[string]int{}
	for _, r := range results {
		for i := range r.Runs {
			uses[r.Runs[i].Name]++
		}
	}
	labelled, named := map[string]bool{}, map[string]bool{}
	for i, r := range results {
		for j, part := range r.Parts() {
			label := labels[i]
			if r.Sources != nil {
				label += ": " + r.Sources[j].Label
			}
			source := Source{Label: unused(label, labelled), Columns: map[string]string{}, Result: part.header()}
			renamed := map[string]string{}
			clashes := slices.ContainsFunc(part.Runs, func(run Run) bool { return uses[run.Name] > 1 })
			for k := range part.Runs {
				name := part.Runs[k].Name
				if uses[name] > 1 {
					name += " (" + source.Label + ")"
				}
				renamed[part.Runs[k].Name] = unused(name, named)
			}
			for _, run := range part.Runs {
				source.Columns[renamed[run.Name]] = r.OwnName(&run)
				run.Name, run.FlatOf = renamed[run.Name], cmp.Or(renamed[run.FlatOf], run.FlatOf)
				if run.Varied != nil && clashes {
					run.Varied = new(*run.Varied)
					run.Varied.Series += " (" + source.Label + ")"
				}
				joined.Runs = append(joined.Runs, run)
			}
			joined.Sources = append(joined.Sources, source)
		}
	}
	if len(joined.Runs) > maxRuns {
		return nil, fmt.Errorf("these results have %d columns, above the limit of %d; give fewer", len(joined.Runs), maxRuns)
	}
	joined.sumUpSources()
	return joined, nil
}

func (r *Result) sumUpSources() {
	r.Partial, r.Aborted = false, nil
	for _, source := range r.Sources {
		r.Partial, r.Aborted = r.Partial || source.Partial, cmp.Or(r.Aborted, source.Aborted)
	}
}

// unused takes the name, or else the first free one that a number makes of it.
func unused(name string, taken map[string]bool) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprintf("%s %d", name, n)
	}
	taken[free] = true
	return free
}

func (r *Result) header() *Result {
	header := *r
	header.Runs, header.Sources, header.Record = []Run{}, nil, nil
	return &header
}

// Parts gives a result for each source, or r alone if it was not joined. Their
// runs are r's own, and not copies.
func (r *Result) Parts() []*Result {
	if len(r.Sources) == 0 {
		return []*Result{r}
	}
	var parts []*Result
	rest := r.Runs
	for _, source := range r.Sources {
		part, n := source.header(), len(source.Columns)
		part.Runs, rest = rest[:n:n], rest[n:]
		part.Sources = []Source{source} // which knows the names that its columns had
		parts = append(parts, part)
	}
	return parts
}

// Of gives the result that a column was saved in, for all but its runs.
func (r *Result) Of(run *Run) *Result {
	if source := r.SourceOf(run); source != nil {
		return source.Result
	}
	return r
}

// OwnName is a column's name in the result that it was saved in.
func (r *Result) OwnName(run *Run) string {
	if source := r.SourceOf(run); source != nil {
		return source.Columns[run.Name]
	}
	return run.Name
}

// SourceOf is nil unless r was joined.
func (r *Result) SourceOf(run *Run) *Source {
	for i := range r.Sources {
		if _, has := r.Sources[i].Columns[run.Name]; has {
			return &r.Sources[i]
		}
	}
	return nil
}

// Keep removes every column but the named ones.
func (r *Result) Keep(names []string) {
	r.Runs = slices.DeleteFunc(r.Runs, func(run Run) bool {
		unwanted := !slices.Contains(names, run.Name)
		if source := r.SourceOf(&run); unwanted && source != nil {
			delete(source.Columns, run.Name)
		}
		return unwanted
	})
	r.Sources = slices.DeleteFunc(r.Sources, func(s Source) bool { return len(s.Columns) == 0 })
	if len(r.Sources) > 0 {
		r.sumUpSources()
	}
}
