package result

// A Source is one of the results that were joined into another.
type Source struct {
	// Label tells it from the others: the part of its path that differs.
	Label string `json:"label"`
	// Columns maps the name of each of its columns to the name that it had.
	Columns map[string]string `json:"columns"`
	// Result is all of it but its runs.
	*Result
}
