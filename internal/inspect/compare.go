package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/stampede/stampede/internal/queue"
	"github.com/stampede/stampede/scenario"
	"github.com/stampede/stampede/traffic"
)

// An Imitation sets a written scenario beside its log.
type Imitation struct {
	File     string `json:"file"`
	Log      Shape  `json:"log"`
	Scenario Shape  `json:"scenario"`
	// NominalPeak is the --rate that leaves the scenario as it is.
	NominalPeak float64 `json:"nominal_peak"`
	// Run is the command that runs it.
	Run string `json:"run"`
}

// A Shape is the figures by which an imitation is judged.
type Shape struct {
	Requests  int64   `json:"requests"`
	PeakRate  int64   `json:"peak_rate"`
	Keys      int64   `json:"keys"`
	HotShare  float64 `json:"hot_share"`
	WorstHerd int64   `json:"worst_herd"`
}

// Compare reads a scenario as run would, and counts its arrivals.
func (l *Log) Compare(ctx context.Context, file string, source []byte) (*Imitation, error) {
	s, err := scenario.Parse(file, source)
	if err == nil {
		err = s.Validate()
	}
	if err != nil {
		return nil, err
	}
	imitated, err := shapeOf(ctx, s.Schedule(), s.KeyCount(), l.t)
	if err != nil {
		return nil, err
	}
	_, peak := l.busiestSecond()
	return &Imitation{
		File: file, Scenario: imitated, NominalPeak: s.Schedule().NominalPeak(),
		Log: Shape{
			Requests: int64(len(l.byKey)), PeakRate: peak, Keys: int64(l.keys()),
			HotShare: float64(len(l.timesOf(0))) / float64(len(l.byKey)), WorstHerd: int64(l.crowded[0].size),
		},
	}, nil
}

// shapeOf holds only the last T of the arrivals.
func shapeOf(ctx context.Context, schedule traffic.Schedule, keys int, t time.Duration) (Shape, error) {
	var (
		shape           Shape
		total, underway = make([]int32, keys), make([]int32, keys)
		recent          queue.FIFO[traffic.Arrival]
	)
	times := func(yield func(time.Duration) bool) {
		cursor := schedule.Open()
		for a, ok := cursor.Next(); ok && yield(a.At); a, ok = cursor.Next() {
			for recent.Len() > 0 && a.At-recent.Front().At >= t {
				underway[recent.Pop().Key]--
			}
			recent.Push(a)
			underway[a.Key]++
			shape.WorstHerd = max(shape.WorstHerd, int64(underway[a.Key]))
			if total[a.Key]++; total[a.Key] == 1 {
				shape.Keys++
			}
		}
	}
	for _, count := range windows(times, time.Second, 0) {
		if err := ctx.Err(); err != nil {
			return Shape{}, err
		}
		shape.Requests += count
		shape.PeakRate = max(shape.PeakRate, count)
	}
	shape.HotShare = float64(slices.Max(total)) / float64(shape.Requests)
	return shape, nil
}
