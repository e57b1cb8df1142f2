//go:build !linux

package httpload

func newAlarm() alarm { return plainAlarm{} }
