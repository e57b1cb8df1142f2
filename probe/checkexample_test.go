package probe_test

import (
	"fmt"
	"log"

	"github.com/stampede/stampede/probe"
)

// A run that saw no refill passes no check on its calls, however few they were.
func ExampleGate() {
	gate, err := probe.ParseGate("calls < 10", "verdict != stampede")
	if err != nil {
		log.Fatal(err)
	}
	report := probe.New(probe.Config{Sensor: "my counter"}).Finish()
	for _, r := range gate.Judge(&report) {
		fmt.Printf("%s: %s (%s)\n", r.Outcome, r.Check, r.Shown)
	}
	// Output:
	// inconclusive: calls < 10 (0)
	// inconclusive: verdict != stampede (inconclusive)
}
