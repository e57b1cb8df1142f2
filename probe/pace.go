package probe

import "time"

// A pace is the times that a key is judged by.
type pace struct {
	t, ttl time.Duration
	// slack is how far apart two times may be and still belong to one refill:
	// a cache write takes time, and a real request is sent a little late.
	slack time.Duration
	// stallLimit is the longest that a blocked request should wait.
	stallLimit time.Duration
}

func newPace(config Config) pace {
	return pace{
		t: config.T, ttl: config.TTL,
		slack:      max(leastSlack, config.T/10) + config.Lag,
		stallLimit: max(leastStall, stallFactor*config.SlowT),
	}
}

// paceOf gives that of the first stream to have the key, or else the run's.
func (p *Probe) paceOf(key int) *pace {
	if p.split != nil {
		if readers := p.split.of(key); len(readers) > 0 {
			return &readers[0].pace
		}
	}
	return &p.pace
}

func (p *Probe) paceOfCall(c Call) *pace {
	if c.Match == Unmatched {
		return &p.pace
	}
	return p.paceOf(c.Key)
}
