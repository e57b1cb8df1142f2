package result

import (
	"cmp"
	"slices"

	"github.com/stampede/stampede/probe"
)

// An Estimate is what a target's replies suggest about an origin that no sensor
// watched. It errs both ways, so no verdict or check rests on it.
type Estimate struct {
	Source EstimateSource `json:"source"`
	// Headers names the cache status headers that the labels came from.
	Headers []string `json:"headers"`
	Labels  Labels   `json:"labels"`

	// Calls is nil if the replies do not tell.
	Calls   *int64 `json:"calls"`
	Refills int64  `json:"refills"`
	// Herds holds the 1,000 largest, in time order.
	Herds []EstimatedHerd `json:"herds"`
	// Warnings are sentences. That there are none proves nothing.
	Warnings []string `json:"warnings"`
}

// EstimateSource is what an estimate's calls were counted from.
type EstimateSource string

// The sources.
const (
	FromHeaders EstimateSource = "headers"
	FromLatency EstimateSource = "latency"
	FromBoth    EstimateSource = "headers and latency"
)

// Labels counts requests by what their reply's cache status headers said.
type Labels struct {
	Call    int64 `json:"call"`
	NoCall  int64 `json:"no_call"`
	Unknown int64 `json:"unknown"`
	None    int64 `json:"none"` // no such header, or no reply
}

// An EstimatedHerd is what looks like one refill of one key.
type EstimatedHerd struct {
	Key   string        `json:"key"` // empty if the request names none
	Start probe.Seconds `json:"start_s"`
	// Size is nil if a crowd waited, and nothing tells how many of it called.
	Size    *int64 `json:"size"`
	Blocked int64  `json:"blocked"`
	// T is the first request's latency. It and LambdaT are nil if that was as
	// quick as a hit, as when the refill runs in the background.
	T       *probe.Millis `json:"t_ms"`
	LambdaT *int64        `json:"lambda_t"`
	// Slope is that of the blocked requests' latency against their arrival time.
	Slope *float64  `json:"slope"`
	Hint  SlopeHint `json:"hint"`
}

// LargestEstimatedHerds returns at most n herds, in time order. One of unknown
// size ranks by the requests that it blocked.
func LargestEstimatedHerds(herds []EstimatedHerd, n int) []EstimatedHerd {
	herds = slices.Clone(herds)
	slices.SortStableFunc(herds, func(a, b EstimatedHerd) int {
		return cmp.Or(cmp.Compare(*cmp.Or(b.Size, &b.Blocked), *cmp.Or(a.Size, &a.Blocked)), cmp.Compare(b.Blocked, a.Blocked))
	})
	herds = herds[:min(n, len(herds))]
	slices.SortStableFunc(herds, func(a, b EstimatedHerd) int { return cmp.Compare(a.Start, b.Start) })
	return herds
}

// A SlopeHint is what the waits in a herd suggest.
type SlopeHint string

// The hints.
const (
	HintUnclear   SlopeHint = "unclear"
	HintEachCalls SlopeHint = "each calls" // all wait equally long
	HintCoalesced SlopeHint = "coalesced"  // all are answered together
	HintQueued    SlopeHint = "queued"     // each waits longer than the last
	HintPolling   SlopeHint = "polling"    // all wait in steps of nginx's lock
)
