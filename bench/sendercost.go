package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

const (
	cpuLength      = 5 * time.Second
	cpuConnections = "64"
	paceShare      = 0.8 // of wrk's rate
	mostLagMillis  = 1

	growthLength = 3 * time.Second
)

// A tally is one generator's run against an nginx of its own.
type tally struct {
	cost
	served int
	output []byte
}

func (t tally) perCPUSecond() float64 { return float64(t.served) / t.cpu.Seconds() }

func (l *lab) loadNginx(ctx context.Context, g generator) (t tally, err error) {
	server, err := l.startNginx(ctx, senderBody)
	if err != nil {
		return t, err
	}
	defer server.stop()
	c, err := l.startLoad(ctx, g, server.addr)
	if err != nil {
		return t, err
	}
	if t.cost, err = c.wait(); err != nil {
		return t, err
	}
	t.output = c.stdout.Bytes()
	if t.served, err = server.served(); err == nil && t.served == 0 {
		err = fmt.Errorf("nginx got no request from %s\n%s", c.cmd, &c.stderr)
	}
	return t, err
}

// A pacedRun is our run at an even rate.
type pacedRun struct {
	tally
	delivered float64 // the share of the schedule that was answered
	lagMillis float64 // the median
}

func (l *lab) paceNginx(ctx context.Context, rate int, length time.Duration) (run pacedRun, err error) {
	ours, err := l.ours(length, evenStream(rate))
	if err != nil {
		return run, err
	}
	if run.tally, err = l.loadNginx(ctx, ours); err != nil {
		return run, err
	}
	said, err := audit(run.output, run.served)
	run.delivered, run.lagMillis = float64(said.Requests.OK)/(float64(rate)*length.Seconds()), said.Lag.P50
	return run, err
}

func compareCPU(ctx context.Context, l *lab) (comparisons, error) {
	var ours, wrk, vegeta, rates, vegetaRates, delivered, lags []float64
	for range l.runs {
		flatOut, err := l.loadNginx(ctx, func(url string) []string {
			return []string{"wrk", "-t1", "-c", cpuConnections, "-d", cpuLength.String(), url}
		})
		if err != nil {
			return nil, err
		}
		rate := int(paceShare * float64(flatOut.served) / cpuLength.Seconds())
		note("cpu: wrk: %d requests in %.2f s of CPU", flatOut.served, flatOut.cpu.Seconds())

		paced, err := l.paceNginx(ctx, rate, cpuLength)
		if err != nil {
			return nil, err
		}
		note("cpu: stampede at %d/s: %d requests in %.2f s of CPU, median lag %.2f ms", rate, paced.served, paced.cpu.Seconds(), paced.lagMillis)

		peer, err := l.paceVegeta(ctx, rate)
		if err != nil {
			return nil, err
		}
		note("cpu: vegeta at %d/s: %d requests in %.2f s of CPU", rate, peer.served, peer.cpu.Seconds())

		ours, wrk, vegeta = append(ours, paced.perCPUSecond()), append(wrk, flatOut.perCPUSecond()), append(vegeta, peer.perCPUSecond())
		rates, vegetaRates = append(rates, float64(rate)), append(vegetaRates, float64(peer.served)/cpuLength.Seconds())
		delivered, lags = append(delivered, paced.delivered), append(lags, paced.lagMillis)
	}

	keptTime := median(delivered) >= leastDelivered && median(lags) < mostLagMillis
	figure := fmt.Sprintf("%.0f at %.0f/s, %.1f%% delivered, median lag %.2f ms", median(ours), median(rates), 100*median(delivered), median(lags))
	against := func(measure, figure, peer string, theirs, must, aim float64) comparison {
		ratio := median(ours) / theirs
		atLeast := func(times float64) goal {
			return goal{fmt.Sprintf("%g× or more, on time", times), keptTime && ratio >= times}
		}
		return comparison{measure, figure, peer, ratio, atLeast(must), atLeast(aim)}
	}
	return comparisons{
		against("requests per CPU-second", figure, fmt.Sprintf("wrk: %.0f", median(wrk)), median(wrk), 0.8, 1.25),
		against("the same", fmt.Sprintf("%.0f", median(ours)),
			fmt.Sprintf("vegeta: %.0f, reaching %.0f/s", median(vegeta), median(vegetaRates)), median(vegeta), 3, 5),
	}, nil
}

// paceVegeta caps the workers. Behind its schedule, vegeta would otherwise
// spend its core on starting more of them.
func (l *lab) paceVegeta(ctx context.Context, rate int) (tally, error) {
	var written error
	t, err := l.loadNginx(ctx, func(url string) []string {
		written = os.WriteFile(filepath.Join(l.dir, "targets.txt"), []byte("GET "+url+"\n"), 0o644)
		return []string{
			"vegeta", "attack", "-targets", "targets.txt", "-rate", strconv.Itoa(rate), "-duration", cpuLength.String(),
			"-max-workers", cpuConnections, "-max-body", "0", "-output", os.DevNull,
		}
	})
	return t, cmp.Or(written, err)
}

func compareGrowth(ctx context.Context, l *lab) (comparisons, error) {
	var peaks, served [2][]float64
	for range l.runs {
		for i, length := range []time.Duration{growthLength, 10 * growthLength} {
			run, err := l.paceNginx(ctx, evenRate, length)
			if err != nil {
				return nil, err
			}
			note("growth: stampede: %d requests, %.1f MB", run.served, run.peakMB)
			peaks[i], served[i] = append(peaks[i], run.peakMB), append(served[i], float64(run.served))
		}
	}
	figure := func(i int) string { return fmt.Sprintf("%.1f MB after %.0f", median(peaks[i]), median(served[i])) }
	ratio := median(peaks[1]) / median(peaks[0])
	flat := atMost(ratio, mostGrowth)
	flat.met = flat.met && median(served[1]) >= leastDelivered*10*median(served[0])
	return comparisons{{"memory after 10 times as many requests", figure(1), "itself: " + figure(0), ratio, flat, goal{}}}, nil
}
