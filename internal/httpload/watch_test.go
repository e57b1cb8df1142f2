package httpload

import (
	"testing"
	"time"

	"github.com/stampede/stampede/internal/http1"
	"github.com/stampede/stampede/traffic"
)

// watched runs a schedule on virtual time until over share of a window is bad,
// and returns when that was, or 0. Answer gives a reply, or false to hang.
func watched(cfg Config, stream int, share float64, answer func(now time.Duration, stream int32) (http1.Reply, bool)) (tripped time.Duration) {
	var r *rig
	cfg.Watches = []Watch{{Stream: stream, Patience: time.Second, Failures: true, Least: 10, See: func(w Window) bool {
		if tripped == 0 && w.Share(10) > share {
			tripped = r.now
		}
		return tripped != 0
	}}}
	r = newRig(cfg)
	for more := true; more && tripped == 0; {
		var next time.Duration
		next, more = r.step()
		r.connect()
		for r.asked.Len() > 0 {
			s := r.asked.Pop().slot
			if reply, answers := answer(r.now, r.ledger.current(s.attempt).record.Stream); answers {
				r.replied(s, r.clock(), reply, true)
			}
		}
		r.records = r.takeRecords(r.records[:0])
		r.now = max(r.now, next)
	}
	return tripped
}

var good, bad = http1.Reply{Status: 200}, http1.Reply{Status: 503, Finding: http1.ErrorStatus}

func TestAWatchSeesAFallLateInAHealthyRun(t *testing.T) {
	const fall = time.Minute + 13*ms
	for _, c := range []struct {
		rate, share float64
		hangs       bool
		within      time.Duration
	}{
		{200, 0.2, false, 250 * ms}, {200, 0.9, false, 600 * ms}, {5, 0.2, false, time.Second},
		{200, 0.2, true, 1300 * ms}, {200, 0.9, true, 1600 * ms}, {5, 0.2, true, 2 * time.Second},
		{5, 0.9, true, 1500 * ms}, {3, 0.5, true, 1800 * ms}, {2, 0.2, true, 2100 * ms},
	} {
		cfg := configFor("localhost", http1.Request{}, 2*fall, even(c.rate))
		at := watched(cfg, AllStreams, c.share, func(now time.Duration, _ int32) (http1.Reply, bool) {
			if now < fall {
				return good, true
			}
			return bad, !c.hangs
		})
		if at < fall || at > fall+c.within {
			t.Errorf("%+v: tripped %v after the fall", c, at-fall)
		}
	}
}

func TestStragglersDoNotOutweighAHealthyBurst(t *testing.T) {
	asked := 0
	cfg := configFor("localhost", http1.Request{}, 5*time.Second, traffic.Burst{Size: 200})
	if at := watched(cfg, AllStreams, 0.2, func(time.Duration, int32) (http1.Reply, bool) {
		asked++
		return good, asked > 20
	}); at != 0 || asked != 200 {
		t.Errorf("tripped at %v, with 20 of %d hung", at, asked)
	}
}

func TestAFewHungRequestsAmongRepliesAreNoSilence(t *testing.T) {
	asked := 0
	cfg := configFor("localhost", http1.Request{}, 20*time.Second, even(3))
	if at := watched(cfg, AllStreams, 0.5, func(time.Duration, int32) (http1.Reply, bool) {
		asked++
		return good, asked%10 < 8
	}); at != 0 {
		t.Errorf("tripped at %v, with 2 in 10 hung", at)
	}
}

func TestAWatchKeepsToItsStream(t *testing.T) {
	for stream, want := range map[int]bool{AllStreams: false, 0: false, 1: true} {
		cfg := configFor("localhost", http1.Request{}, 3*time.Second, even(200), even(20))
		at := watched(cfg, stream, 0.2, func(_ time.Duration, of int32) (http1.Reply, bool) { return good, of == 0 })
		if (at != 0) != want {
			t.Errorf("a watch on stream %d tripped at %v", stream, at)
		}
	}
}
