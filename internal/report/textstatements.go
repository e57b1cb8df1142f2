package report

import "github.com/stampede/stampede/internal/result"

func (p *page) statements(*result.Result) {}
