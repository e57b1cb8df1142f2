package run

import (
	"context"
	"errors"
)

const originLogSensor = "origin log"

func checkOriginLog(SensorOptions) error { return nil }

func originLogGivesTotals(SensorOptions) bool { return true }

func openOriginLog(context.Context, Options) (watcher, error) { return nil, errors.ErrUnsupported }
