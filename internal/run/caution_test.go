package run

import (
	"testing"

	"github.com/stampede/stampede/internal/http1"
)

func TestConsentIsNeededForALargePlanAtAnotherMachine(t *testing.T) {
	for _, c := range []struct {
		url      string
		peakRate int64
		needed   bool
	}{
		{"https://shop.example/", 1001, true},
		{"https://shop.example/", 1000, false},
		{"http://192.0.2.7:8080/", 5000, true},
		{"http://localhost.shop.example/", 5000, true},
		{"http://127.0.0.1.shop.example/", 5000, true},
		{"http://localhost@shop.example/", 5000, true},
		{"http://localhost:8080/", 50000, false},
		{"http://127.0.0.2:8080/", 50000, false},
		{"http://[::1]:8080/", 50000, false},
	} {
		target, err := http1.ParseTarget(c.url)
		if err != nil {
			t.Fatal(err)
		}
		if err := needsConsent(target, c.peakRate, 1, "--rate"); (err != nil) != c.needed {
			t.Errorf("%s at %d/s: got %v", c.url, c.peakRate, err)
		}
	}
}
