package traffic_test

import (
	"fmt"
	"time"

	"github.com/stampede/stampede/traffic"
)

func Example() {
	schedule := traffic.Schedule{
		Duration: time.Second,
		Streams: []traffic.Stream{
			{Shape: traffic.Steady{Rate: 4, Even: true}, Keys: traffic.Keys{Count: 3, Pick: traffic.Cycle}},
			{Shape: traffic.Burst{At: 600 * time.Millisecond, Size: 2}},
		},
	}
	cursor := schedule.Open()
	for a, ok := cursor.Next(); ok; a, ok = cursor.Next() {
		fmt.Println(a.At, "key", a.Key)
	}
	// Output:
	// 0s key 0
	// 250ms key 1
	// 500ms key 2
	// 600ms key 0
	// 600ms key 0
	// 750ms key 0
}
