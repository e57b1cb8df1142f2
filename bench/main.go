// Bench measures the stampede binary against its speed and memory targets, and
// prints a Markdown table. Run it from within the module, on an idle Linux
// machine:
//
//	go run ./bench NAME
//
// It exits with 1 if a target was missed, and with 2 if it could not measure.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
)

type benchmark struct {
	name, summary string
	measure       func(context.Context, *lab) ([]row, error)
}

// benchmarks has a row for each benchmark, whose code is in a file of that name.
var benchmarks = []benchmark{
	{"sim", "the simulator against real time", measureSim},
	{"tap", "an HTTP tap beside HAProxy", measureTap},
}

func main() {
	runs := flag.Int("runs", 3, "how often to run each command; the median counts")
	flag.Usage = usage
	flag.Parse()
	chosen := slices.IndexFunc(benchmarks, func(b benchmark) bool { return b.name == flag.Arg(0) })
	if chosen < 0 || flag.NArg() > 1 || *runs < 1 {
		usage()
		os.Exit(2)
	}
	rows, err := run(benchmarks[chosen], *runs)
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	fmt.Print(markdown(rows))
	if slices.ContainsFunc(rows, row.missed) {
		os.Exit(1)
	}
}

func run(b benchmark, runs int) ([]row, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	l, err := openLab(ctx, runs)
	if err != nil {
		return nil, err
	}
	defer l.close()
	return b.measure(ctx, l)
}

func usage() {
	fmt.Fprint(os.Stderr, "usage: go run ./bench [-runs N] NAME\n\n")
	for _, b := range benchmarks {
		fmt.Fprintf(os.Stderr, "  %-8s %s\n", b.name, b.summary)
	}
	fmt.Fprintln(os.Stderr)
	flag.PrintDefaults()
}
