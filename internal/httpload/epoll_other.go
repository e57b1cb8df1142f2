//go:build !linux

package httpload

func newEpoll(route, Config, *pacer) loopDriver { return nil }
