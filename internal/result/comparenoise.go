package result

import (
	"math"
	"slices"
	"time"

	"github.com/stampede/stampede/histogram"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

// The requests of one herd share its fate, so every allowance here counts herds.
// Each limit is at least the baseline's figure, so nothing regresses against itself.
const (
	standardErrors     = 3
	amplificationSlack = 0.1
	latencySlack       = 0.25
	errorSlack         = 0.001
	collapsedErrors    = 0.25
	collapsedGap       = 10 // times T
	simulatedSlack     = time.Millisecond
)

// A tail is a percentile that is compared.
type tail struct {
	name  string
	share float64 // of the requests that are slower
	// sample is the fewest requests that it is compared on. In a small run p99 is the slowest.
	sample int64
	// realSlack is what a scheduler and a network add to it by chance.
	realSlack time.Duration
	read      func(*probe.Latency) probe.Millis
}

var tails = []tail{
	{"p99", 1e-2, 1, 10 * time.Millisecond, func(l *probe.Latency) probe.Millis { return l.P99 }},
	{"p99.9", 1e-3, 3_000, 25 * time.Millisecond, func(l *probe.Latency) probe.Millis { return l.P999 }},
	{"p99.99", 1e-4, 30_000, 50 * time.Millisecond, func(l *probe.Latency) probe.Millis { return l.P9999 }},
}

// noise is what the setup says of how two runs may differ by chance.
type noise struct {
	real bool
	// callSpread is the standard deviation of a call's time in the baseline.
	callSpread time.Duration
	// clumped traffic piles up by chance, where one clump lands on another.
	clumped bool
	// leastHerdSpread is the deviation of herd size that a strategy has by design.
	leastHerdSpread float64
	// redrawn means that only the seed differs. It is never known of a target,
	// whose build may have changed behind the same address.
	redrawn bool
}

// xfetchSpread is the deviation of a geometric distribution with the mean e,
// which its herds follow.
var xfetchSpread = math.Sqrt(math.E * (math.E - 1))

func noiseOf(before, after side, differences []string) noise {
	n := noise{real: before.Kind != Simulated || after.Kind != Simulated}
	n.clumped = slices.ContainsFunc(before.stack().Traffic, func(s scenario.Stream) bool { return s.Shape == "clumps" })
	n.redrawn = before.Kind != HTTP && len(differences) == 1 && before.stack().Seed != after.stack().Seed
	if before.Strategy == "xfetch" {
		n.leastHerdSpread = xfetchSpread
	}
	if before.Kind != HTTP || before.Origin.Sensor == standInSensor {
		// A third of the way to p99 is near enough for both of the origin's distributions.
		latency := before.stack().Origin.Latency
		n.callSpread = (latency.Slow() - latency.Typical()) / standardErrors
		return n
	}
	var gaps spread
	for _, h := range before.Herds {
		gaps.add(float64(h.Gap), 1)
	}
	// One hung call must not excuse every later one.
	if t := before.Origin.T; t != nil {
		n.callSpread = min(time.Duration(gaps.deviation()), time.Duration(*t))
	}
	return n
}

// collapsed means that a stampede kept its key unfilled for good, or nearly. Calls
// and errors then measure only when the origin tipped over, which is chance.
func collapsed(r *probe.Report) bool {
	largest, _ := r.LargestHerd()
	stuck := largest.Size > 0 && !largest.Totals && (!largest.Filled || largest.Gap > collapsedGap*largest.T)
	return r.Verdict == probe.Stampede && stuck && r.Requests.ErrorRate() > collapsedErrors
}

func refills(r *probe.Report) float64 {
	if r.Origin.Refills == nil {
		return 1
	}
	return float64(max(*r.Origin.Refills, 1))
}

// amplification takes a run with no refill as perfect.
func amplification(r *probe.Report) float64 {
	if r.Origin.Amplification == nil {
		return 1
	}
	return *r.Origin.Amplification
}

func (n noise) amplificationLimit(from, to *probe.Report) float64 {
	mean := amplification(from)
	// A few herds can be alike by chance, so their spread is at least that of
	// random arrivals. The later run's is capped, or one huge herd would excuse itself.
	deviation := max(math.Sqrt(max(mean-1, 0)), n.leastHerdSpread, herdSpread(from), min(herdSpread(to), mean))
	return mean*(1+amplificationSlack) + 1/refills(to) + standardErrors*deviation*math.Sqrt(1/refills(from)+1/refills(to))
}

func herdSpread(r *probe.Report) float64 {
	var sizes spread
	for _, h := range r.Herds {
		sizes.add(float64(h.Size), 1)
	}
	// Only the largest are listed. The rest count at their mean.
	if rest := refills(r) - sizes.count; rest > 0 {
		sizes.add((amplification(r)*refills(r)-sizes.sum)/rest, rest)
	}
	return sizes.deviation()
}

func errorLimit(from, to *probe.Report) float64 {
	rate := from.Requests.ErrorRate()
	ended := func(r *probe.Report) float64 { return float64(max(r.Requests.Scheduled-r.Requests.Dropped, 1)) }
	scattered := standardErrors * math.Sqrt(rate*(1-rate)*(1/ended(from)+1/ended(to)))
	clustered := min(rate, 1-rate) * min(max(2/math.Sqrt(refills(from)), 0.1), 0.5)
	return rate + errorSlack + scattered + clustered
}

// tailLimit reads the baseline further out than the percentile itself. With 0.9%
// of requests blocked p99 is a hit, and with 1.1% it is a whole call.
func (n noise) tailLimit(t tail, from, to *probe.Report) time.Duration {
	chance := standardErrors * math.Sqrt(1/herdsIn(t, from)+1/herdsIn(t, to))
	further := time.Duration(t.read(from.Latency))
	if h, err := histogram.Decode(from.Latency.HDR); err == nil {
		further = max(further, min(h.Quantile(100*(1-t.share/(1+chance))), time.Duration(from.Latency.Max)))
	}
	limit := time.Duration(float64(further) * (1 + latencySlack))
	// A slow call cannot explain a wait where next to nobody waited for one.
	if blockedShare(from)*(1+chance) >= t.share {
		deviation := n.callSpread
		if call := from.Origin.T; n.clumped && call != nil {
			deviation = max(deviation, (further-time.Duration(*call))/4)
		}
		limit += time.Duration(chance * float64(deviation))
	}
	if n.real {
		return limit + t.realSlack
	}
	return limit + simulatedSlack
}

// herdsIn is about how many herds the requests beyond a percentile come from.
func herdsIn(t tail, r *probe.Report) float64 {
	if r.Requests.Blocked == nil {
		return 1
	}
	return max(1, min(refills(r)*t.share/max(blockedShare(r), t.share), t.share*float64(r.Latency.Count)))
}

func blockedShare(r *probe.Report) float64 {
	if r.Requests.Blocked == nil {
		return 0
	}
	return float64(*r.Requests.Blocked) / float64(max(r.Latency.Count, 1))
}

// A spread gathers a sample's standard deviation.
type spread struct{ count, sum, squares float64 }

func (s *spread) add(x, times float64) {
	s.count, s.sum, s.squares = s.count+times, s.sum+times*x, s.squares+times*x*x
}

func (s *spread) deviation() float64 {
	if s.count < 2 {
		return 0
	}
	return math.Sqrt(max(0, s.squares-s.sum*s.sum/s.count) / (s.count - 1))
}
