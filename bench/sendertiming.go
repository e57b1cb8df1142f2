package main

import (
	"context"
	"fmt"
	"strconv"
	"time"
)

const (
	burstSize   = 10_000
	mostBurstMB = 80

	evenRate   = 20_000
	evenLength = 6 * time.Second
)

func compareBurst(ctx context.Context, l *lab) (comparisons, error) {
	ours, err := l.ours(2*time.Second, fmt.Sprintf("{shape: burst, at: 1s, size: %d}", burstSize))
	if err != nil {
		return nil, err
	}
	// wrk dials every connection before its loop writes to any, so its first
	// requests are a burst on open connections. The server holds the replies,
	// so wrk reads nothing and sends no second request until the burst is over.
	wrk := func(url string) []string {
		return []string{"wrk", "-t1", "-c", strconv.Itoa(burstSize), "-d", "4s", url}
	}
	var ourSpans, wrkSpans, ourMB, wrkMB []float64
	for range l.runs {
		peer, err := l.burst(ctx, "wrk", wrk)
		if err != nil {
			return nil, err
		}
		run, err := l.burst(ctx, "stampede", ours)
		if err != nil {
			return nil, err
		}
		said, err := audit(run.output, run.Requests)
		if err != nil {
			return nil, err
		}
		if run.Requests != burstSize || said.Requests.OK != burstSize {
			return nil, fmt.Errorf("of stampede's burst of %d, the server counted %d and %d were ok", burstSize, run.Requests, said.Requests.OK)
		}
		ourSpans, wrkSpans = append(ourSpans, millis(run.Span)), append(wrkSpans, millis(peer.Span))
		ourMB, wrkMB = append(ourMB, run.peakMB), append(wrkMB, peer.peakMB)
	}
	span, memory := median(ourSpans)/median(wrkSpans), median(ourMB)/median(wrkMB)
	return comparisons{
		{
			"a burst of 10,000, first to last arrival", fmt.Sprintf("%.0f ms", median(ourSpans)), fmt.Sprintf("wrk: %.0f ms", median(wrkSpans)),
			span, atMost(span, 1.1), atMost(span, 0.8),
		},
		{
			"memory with 10,000 in flight", fmt.Sprintf("%.0f MB", median(ourMB)), fmt.Sprintf("wrk: %.0f MB", median(wrkMB)),
			memory, goal{fmt.Sprintf("%d MB or less", mostBurstMB), median(ourMB) <= mostBurstMB}, goal{"below wrk", memory < 1},
		},
	}, nil
}

func (l *lab) burst(ctx context.Context, name string, g generator) (timedRun, error) {
	run, err := l.loadTimer(ctx, g, burstSize)
	if err != nil {
		return run, err
	}
	if run.Held < burstSize {
		return run, fmt.Errorf("%s had only %d of %d requests in flight at once; run this on an idle machine", name, run.Held, burstSize)
	}
	note("burst: %s: %.1f ms, %.1f MB", name, millis(run.Span), run.peakMB)
	return run, nil
}

func compareEven(ctx context.Context, l *lab) (comparisons, error) {
	ours, err := l.ours(evenLength, evenStream(evenRate))
	if err != nil {
		return nil, err
	}
	bombardier := func(url string) []string {
		return []string{"bombardier", "--fasthttp", "--no-print", "--rate", strconv.Itoa(evenRate), "--duration", evenLength.String(), url}
	}
	var ourP99, peerP99, ourShare, peerShare []float64
	share := func(run timedRun) float64 { return float64(run.Requests) / (evenRate * evenLength.Seconds()) }
	for range l.runs {
		peer, err := l.even(ctx, "bombardier", bombardier)
		if err != nil {
			return nil, err
		}
		run, err := l.even(ctx, "stampede", ours)
		if err != nil {
			return nil, err
		}
		if _, err := audit(run.output, run.Requests); err != nil {
			return nil, err
		}
		ourP99, peerP99 = append(ourP99, millis(run.Departure)), append(peerP99, millis(peer.Departure))
		ourShare, peerShare = append(ourShare, share(run)), append(peerShare, share(peer))
	}
	figure := func(p99, shares []float64) string {
		return fmt.Sprintf("%.2f ms, %.1f%% delivered", median(p99), 100*median(shares))
	}
	ratio := median(ourP99) / median(peerP99)
	must, aim := atMost(ratio, 0.2), atMost(ratio, 0.05)
	if median(ourShare) < leastDelivered {
		must.met, aim.met = false, false
	}
	return comparisons{{"p99 departure from an even 20,000/s", figure(ourP99, ourShare), "bombardier: " + figure(peerP99, peerShare), ratio, must, aim}}, nil
}

func (l *lab) even(ctx context.Context, name string, g generator) (timedRun, error) {
	run, err := l.loadTimer(ctx, g, 0)
	if err != nil {
		return run, err
	}
	if run.Departure == 0 {
		return run, fmt.Errorf("%s delivered %d requests, which is too few to judge; run this on an idle machine", name, run.Requests)
	}
	note("even: %s: %d requests, p99 departure %.3f ms, %.2f s of CPU and %.2f s at the server",
		name, run.Requests, millis(run.Departure), run.cpu.Seconds(), run.serverCPU.Seconds())
	return run, nil
}

func atMost(ratio, limit float64) goal {
	return goal{fmt.Sprintf("%g× or less", limit), ratio <= limit}
}

func millis(d time.Duration) float64 { return d.Seconds() * 1e3 }
