package scenario

import "github.com/stampede/stampede/traffic"

// A shape ties a name in a file to a shape of the traffic package.
type shape struct {
	name     string
	fields   []string // besides those that every stream has
	required []string
	build    func(Stream) traffic.Shape
	check    func(Stream, section) // the rules that only this shape has, if any
}

var shapes = []shape{
	{
		name:   "steady",
		fields: []string{"rate", "arrivals"},
		build: func(s Stream) traffic.Shape {
			return traffic.Steady{Rate: float64(s.Rate), Even: s.even()}
		},
	},
	{
		name:     "ramp",
		fields:   []string{"rate", "to", "arrivals"},
		required: []string{"to"},
		build: func(s Stream) traffic.Shape {
			return traffic.Ramp{Rate: float64(s.Rate), To: float64(s.To), Even: s.even()}
		},
	},
	{
		name:     "spike",
		fields:   []string{"rate", "peak", "at", "rise", "hold", "decay", "arrivals"},
		required: []string{"peak"},
		build: func(s Stream) traffic.Shape {
			return traffic.Spike{
				Rate: float64(s.Rate), Peak: float64(s.Peak),
				At: s.At, Rise: s.Rise, Hold: s.Hold, Decay: s.Decay, Even: s.even(),
			}
		},
		check: checkSpike,
	},
	{
		name:     "burst",
		fields:   []string{"at", "size", "every"},
		required: []string{"size"},
		build: func(s Stream) traffic.Shape {
			return traffic.Burst{At: s.At, Size: s.Size, Every: s.Every}
		},
		check: checkBurst,
	},
	{
		name:     "clumps",
		fields:   []string{"rate", "size", "spread", "arrivals"},
		required: []string{"rate", "size"},
		build: func(s Stream) traffic.Shape {
			return traffic.Clumps{Rate: float64(s.Rate), Size: s.Size, Spread: s.Spread, Even: s.even()}
		},
		check: checkClumps,
	},
	{
		name:   replayShape,
		fields: replayFields,
		build:  func(s Stream) traffic.Shape { return s.replay() },
		check:  checkReplay,
	},
}

func shapeNamed(name string) (shape, bool) {
	for _, s := range shapes {
		if s.name == name {
			return s, true
		}
	}
	return shape{}, false
}

func shapeNames() []string {
	names := make([]string, len(shapes))
	for i, s := range shapes {
		names[i] = s.name
	}
	return names
}

func checkSpike(s Stream, c section) {
	if s.Peak < s.Rate {
		c.fail("peak", " is %s/s, below the rate of %s/s that it climbs from; raise it", figure(float64(s.Peak)), figure(float64(s.Rate)))
	}
	if s.Rise+s.Hold+s.Decay == 0 {
		c.fail("", " is a spike that lasts no time; give it a rise, hold or decay")
	}
}

func checkBurst(s Stream, c section) {
	c.count("size", s.Size, 1, maxSize)
	if s.Every > 0 && float64(s.Size)/s.Every.Seconds() > maxRate {
		c.fail("every", " repeats the burst at more than the limit of %s requests a second", figure(maxRate))
	}
	// Unlike the end of the run, these bounds are not moved by a flag.
	if s.Every == 0 && s.At < s.From || s.Until > 0 && s.At >= s.Until {
		c.fail("at", " lies outside the stream's from and until, so the burst never comes; it counts from the start of the run")
	}
}

func checkClumps(s Stream, c section) {
	c.count("size", s.Size, 1, maxSize)
	if float64(s.Rate)/float64(s.Size)*s.Spread.Seconds() > maxClumps {
		c.fail("spread", " keeps more than the limit of %s clumps under way at once; shorten it", figure(maxClumps))
	}
}
