package run

import (
	"context"
	"errors"

	"github.com/stampede/stampede/internal/result"
)

// Merge judges a run from the results of its shards, in any order.
func Merge(context.Context, []*result.Result) (*result.Result, error) {
	return nil, errors.ErrUnsupported
}
