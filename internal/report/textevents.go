package report

import "github.com/stampede/stampede/internal/result"

func (p *page) interventions(*result.Result) {}
