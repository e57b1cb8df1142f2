package report

import (
	"strings"

	"github.com/stampede/stampede/internal/result"
)

func (p *page) streams(r *result.Result) {
	for i := range r.Runs {
		run := &r.Runs[i]
		if !hasDistinctStreams(run) {
			continue
		}
		title, g := streamList(run)
		p.list(title, g, 2, narrowGap)
		text := paragraph(streamVerdicts(run))
		p.wrap(strings.ToUpper(text[:1]) + text[1:])
	}
}
