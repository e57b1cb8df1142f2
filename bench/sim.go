package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stampede/stampede/internal/strategy"
)

const (
	simRate   = 50_000
	simLength = time.Minute

	leastSpeedup = 60
	mostMB       = 200
	// mostGrowth allows for the larger herd that a longer run meets by chance,
	// and for the moment at which the collector happens to run.
	mostGrowth = 1.1
)

func measureSim(ctx context.Context, l *lab) (table, error) {
	var rows figures
	short := map[string]simulation{}
	names := strategy.Names()
	for _, use := range names {
		var err error
		if short[use], err = simulate(ctx, l, use, simLength); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(short[a].wall, short[b].wall) })
	for _, use := range names {
		s := short[use]
		rows = append(rows, row{
			"`" + use + "`", s.String(), fmt.Sprintf("%d×, under %d MB", leastSpeedup, mostMB),
			s.speedup() >= leastSpeedup && s.peakMB < mostMB,
		})
	}
	rows[len(rows)-1].measure += ", the slowest"

	for _, use := range []string{"naive", "single-flight"} {
		long, err := simulate(ctx, l, use, 10*simLength)
		if err != nil {
			return nil, err
		}
		growth := long.peakMB / short[use].peakMB
		rows = append(rows, row{
			"`" + use + "`, ten times as long", fmt.Sprintf("%v: %.2f times the memory", long, growth),
			fmt.Sprintf("%.1f times at most", mostGrowth), growth <= mostGrowth,
		})
	}

	// These rows have no target to hold a median against.
	once := *l
	once.runs = 1
	for _, hard := range []struct {
		use, what string
		flags     []string
	}{
		{"naive", "a million keys", []string{"--keys", "1000000"}},
		{"single-flight", "a million keys", []string{"--keys", "1000000"}},
		{"single-flight", "a million Zipf keys", []string{"--keys", "1000000", "--set", "keys.pick=zipf"}},
		{"single-flight", "200µs a cache operation", []string{"--set", "cache.latency=200us"}},
		{"naive", "herds of 100,000", []string{"--set", "origin.latency=2s"}},
	} {
		s, err := simulate(ctx, &once, hard.use, simLength, hard.flags...)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{measure: "`" + hard.use + "`, " + hard.what, figure: s.String()})
	}
	return rows, nil
}

type simulation struct {
	cost
	length time.Duration
}

func (s simulation) speedup() float64 { return s.length.Seconds() / s.wall.Seconds() }

func (s simulation) String() string {
	return fmt.Sprintf("%.0f× (%.2f s of CPU), %.0f MB", s.speedup(), s.cpu.Seconds(), s.peakMB)
}

// simulate measures one column, and makes sure that it did the work.
func simulate(ctx context.Context, l *lab, use string, length time.Duration, flags ...string) (simulation, error) {
	args := []string{"run", "--json", "--out", "out", "--strategy", use, "--rate", fmt.Sprint(simRate), "-z", length.String()}
	used, output, err := l.measure(ctx, l.stampede, append(args, flags...)...)
	if err != nil {
		return simulation{}, err
	}
	var result struct {
		Runs []struct {
			Latency struct{ Count float64 } `json:"latency_ms"`
		}
	}
	if err := json.Unmarshal(output, &result); err != nil {
		return simulation{}, fmt.Errorf("reading the result of %s: %w", use, err)
	}
	if want := simRate * length.Seconds(); len(result.Runs) != 1 || result.Runs[0].Latency.Count < 0.99*want {
		return simulation{}, fmt.Errorf("%s should have timed about %.0f requests, but gave %+v", use, want, result.Runs)
	}
	return simulation{used, length}, nil
}
