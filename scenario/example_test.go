package scenario_test

import (
	"fmt"
	"log"

	"github.com/stampede/stampede/scenario"
)

func Example() {
	s, err := scenario.Parse("sale.yaml", []byte("keys: 10k\ntraffic: [{shape: ramp, to: 2k/s}]"))
	if err != nil {
		log.Fatal(err)
	}
	if err := s.Set("duration", "1 min"); err != nil {
		log.Fatal(err)
	}
	if err := s.Validate(); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %d keys, about %.0f requests\n", s.Name, s.KeyCount(), s.Schedule().Expected())
	fmt.Println(s.Set("cache.tll", "3s"))
	// Output:
	// sale: 10000 keys, about 60000 requests
	// unknown field "tll" in cache; did you mean "ttl"?
}
