package run

import (
	"context"
	"errors"
)

const counterSensor = "Prometheus counter"

func checkCounter(SensorOptions) error { return nil }

func openCounter(context.Context, Options) (watcher, error) { return nil, errors.ErrUnsupported }
