package scenario

import (
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/stampede/stampede/internal/units"
)

// These stand for a value too large to hold, so that Validate can name the field's limit.
const (
	countless = math.MaxInt
	endless   = time.Duration(math.MaxInt64)
)

// parseInto reads a single value by the type of its field, whatever type YAML
// would take it for: a key of 007 stays 007.
func parseInto(into reflect.Value, text string) (err error) {
	switch value := into.Addr().Interface().(type) {
	case *string:
		*value = text
	case *time.Duration:
		if *value, err = units.ParseDuration(text); errors.Is(err, units.ErrTooLarge) {
			*value, err = endless, nil
		}
	case *Rate:
		*(*float64)(value), err = units.ParseRate(text)
	case *float64:
		*value, err = units.ParseNumber(text)
	case *int:
		var count int64
		count, err = units.ParseCount(text)
		if *value = int(min(count, countless)); errors.Is(err, units.ErrTooLarge) {
			*value, err = countless, nil
		}
	case *uint64:
		// A seed may be larger than any count.
		if *value, err = strconv.ParseUint(strings.TrimSpace(text), 10, 64); err != nil {
			var count int64
			count, err = units.ParseCount(text)
			*value = uint64(count)
		}
	case *bool:
		*value, err = units.ParseBool(text)
	default:
		panic("scenario: no parser for a field of type " + into.Type().String())
	}
	return err
}
