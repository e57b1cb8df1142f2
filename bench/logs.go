package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stampede/stampede/internal/units"
)

const (
	logLines = 10_000_000
	logRate  = 2500 // lines in each second of the log

	leastLinesASecond = 500_000
	mostLogMB         = 500

	// awkPaths prints the numbers of lines and of distinct paths.
	awkPaths = `{ if (!count[$7]++) paths++ } END { print NR, paths }`
)

func measureLogs(ctx context.Context, l *lab) (table, error) {
	var rows figures
	for _, pages := range []float64{100_000, 30_000_000} {
		found, err := measureLog(ctx, l, pages)
		if err != nil {
			return nil, err
		}
		rows = append(rows, found...)
	}
	return rows, nil
}

func measureLog(ctx context.Context, l *lab, pages float64) (figures, error) {
	const name = "access.log"
	if err := writeLog(filepath.Join(l.dir, name), pages); err != nil {
		return nil, fmt.Errorf("writing a log of 2.3 GB: %w", err)
	}
	awk, output, err := l.measure(ctx, "awk", awkPaths, name)
	if err != nil {
		return nil, err
	}
	var lines, paths int64
	if _, err := fmt.Sscan(string(output), &lines, &paths); err != nil || lines != logLines {
		return nil, fmt.Errorf("awk should have counted %d lines, but printed %q", logLines, output)
	}
	ours, output, err := l.measure(ctx, l.stampede, "run", "--replay", name, "--dry-run")
	if err != nil {
		return nil, err
	}
	plan := strings.Join(strings.Fields(string(output)), " ")
	if !strings.Contains(plan, " "+units.Count(lines)+" requests") || !strings.Contains(plan, " "+units.Count(paths)+" keys") {
		return nil, fmt.Errorf("awk counted %d lines and %d paths, but the plan is:\n%s", lines, paths, output)
	}
	rate, keys := logLines/ours.wall.Seconds(), units.Count(paths)+" keys"
	return figures{
		{"lines a second, " + keys, fmt.Sprintf("%s: %.2f times awk's %s", roundedRate(ours.wall), awk.wall.Seconds()/ours.wall.Seconds(), roundedRate(awk.wall)),
			units.Count(leastLinesASecond), rate >= leastLinesASecond},
		{"peak memory, " + keys, fmt.Sprintf("%.0f MB", ours.peakMB), fmt.Sprintf("under %d MB", mostLogMB), ours.peakMB < mostLogMB},
	}, nil
}

func roundedRate(wall time.Duration) string {
	return units.Count(int64(logLines/wall.Seconds()/1000) * 1000)
}

// writeLog asks for pages by Zipf's law, and logs one line in ten up to 5 s late.
func writeLog(path string, pages float64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	random := rand.New(rand.NewPCG(1, 1))
	stamps := make([]string, logLines/logRate+5)
	for i := range stamps {
		stamps[i] = time.Date(2026, 3, 1, 10, 0, i, 0, time.UTC).Format("02/Jan/2006:15:04:05 -0700")
	}
	for i := range logLines {
		second := i/logRate + 5
		if random.IntN(10) == 0 {
			second -= 1 + random.IntN(5)
		}
		// An error stays in the writer until Flush.
		_, _ = fmt.Fprintf(out, `192.0.2.%d - - [%s] "GET /products/%d?ref=home HTTP/1.1" 200 %d "https://shop.example/" `+
			`"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"`+"\n",
			random.IntN(256), stamps[second], int(math.Pow(pages, random.Float64())), random.IntN(50_000))
	}
	return errors.Join(out.Flush(), file.Close())
}
