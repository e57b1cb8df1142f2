package probe

import (
	"encoding/json"
	"math"
	"time"

	"github.com/stampede/stampede/internal/units"
)

// Millis is a duration that JSON holds as a number of milliseconds.
type Millis time.Duration

// Seconds is a time in the run that JSON holds as a number of seconds.
type Seconds time.Duration

func (m Millis) String() string { return units.Duration(time.Duration(m)) }

func (s Seconds) String() string { return units.Duration(time.Duration(s)) }

// MarshalJSON implements json.Marshaler.
func (m Millis) MarshalJSON() ([]byte, error) { return marshalIn(time.Duration(m), time.Millisecond) }

// MarshalJSON implements json.Marshaler.
func (s Seconds) MarshalJSON() ([]byte, error) { return marshalIn(time.Duration(s), time.Second) }

// UnmarshalJSON implements json.Unmarshaler.
func (m *Millis) UnmarshalJSON(data []byte) error {
	return unmarshalIn(data, (*time.Duration)(m), time.Millisecond)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Seconds) UnmarshalJSON(data []byte) error {
	return unmarshalIn(data, (*time.Duration)(s), time.Second)
}

func marshalIn(d, unit time.Duration) ([]byte, error) {
	return json.Marshal(float64(d) / float64(unit))
}

func unmarshalIn(data []byte, d *time.Duration, unit time.Duration) error {
	var count float64
	err := json.Unmarshal(data, &count)
	*d = time.Duration(math.Round(count * float64(unit)))
	return err
}
