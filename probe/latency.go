package probe

import "github.com/stampede/stampede/histogram"

// Latency is a distribution of times.
type Latency struct {
	Count int64  `json:"count"`
	P50   Millis `json:"p50"`
	P90   Millis `json:"p90"`
	P99   Millis `json:"p99"`
	P999  Millis `json:"p99.9"`
	P9999 Millis `json:"p99.99"`
	Max   Millis `json:"max"`
	// HDR is the whole distribution, for histogram.Decode.
	HDR string `json:"hdr"`
}

// Summarise returns the figures of a histogram, or nil if it is empty.
func Summarise(h *histogram.Histogram) *Latency {
	if h.Count() == 0 {
		return nil
	}
	at := func(percent float64) Millis { return Millis(h.Quantile(percent)) }
	return &Latency{
		Count: h.Count(),
		P50:   at(50), P90: at(90), P99: at(99), P999: at(99.9), P9999: at(99.99),
		Max: Millis(h.Max()),
		HDR: h.Encode(),
	}
}
