package run

import (
	"context"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/scenario"
)

func diagnose(context.Context, *scenario.Scenario, *result.Run) {}
