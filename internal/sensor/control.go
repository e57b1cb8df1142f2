package sensor

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"regexp"
	"sort"
	"strconv"
	"sync"
	"time"
)

// controlVersion changes when a reader of the old version would misread the new.
const controlVersion = 1

const (
	statusPath = "/status"
	windowPath = "/window"
)

// A Status is a standalone sensor at one moment. Its times are on the sensor's
// monotonic clock, so its wall clock plays no part.
type Status struct {
	Version int    `json:"stampede_sensor"`
	Name    string `json:"name"`
	// Instance differs after a restart.
	Instance string        `json:"instance"`
	Now      time.Duration `json:"now_ns"`
	// Calls and Quiet cover the calls since the time asked for.
	Calls int64         `json:"calls"`
	Quiet time.Duration `json:"quiet_ns"`
}

// A Control lets a run on another machine read a recorder.
type Control struct {
	Name     string
	Recorder *Recorder
	// TTL is set if the sensor is an origin that dictates one.
	TTL time.Duration
	// Troubles, if set, lists why calls since a time may be uncounted.
	Troubles func(since time.Time) []string
}

// Handler answers GET alone, and changes nothing.
func (c Control) Handler() http.Handler {
	instance := rand.Text()
	var sealing sync.Mutex // a window is a copy of the log, so one at a time bounds the memory
	mux := http.NewServeMux()
	status := func(w http.ResponseWriter, req *http.Request) {
		since, ok := sinceOf(w, req)
		if !ok {
			return
		}
		match, err := regexp.Compile(req.FormValue("match"))
		if err != nil {
			http.Error(w, "match must be a regular expression", http.StatusBadRequest)
			return
		}
		r := c.Recorder
		s := Status{Version: controlVersion, Name: c.Name, Instance: instance, Now: time.Since(r.epoch)}
		first := r.firstSince(since)
		s.Calls = r.Count() - int64(first)
		if req.Form.Has("match") { // progress and round trips need not hold up the tap
			s.Quiet = r.Quiet(first, match)
		}
		reply(w, s)
	}
	mux.HandleFunc("GET /{$}", status)
	mux.HandleFunc("GET "+statusPath, status)
	mux.HandleFunc("GET "+windowPath, func(w http.ResponseWriter, req *http.Request) {
		since, ok := sinceOf(w, req)
		if !ok {
			return
		}
		sealing.Lock()
		defer sealing.Unlock()
		reading, whole := c.Recorder.readingSince(since)
		window := seal(reading)
		window.Sensor, window.Instance, window.TTL, window.Dropped = c.Name, instance, c.TTL, !whole
		if c.Troubles != nil {
			window.Troubles = c.Troubles(c.Recorder.epoch.Add(since))
		}
		// A reader that hangs must not keep the others out.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(windowTimeout))
		reply(w, window)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
	})
	return mux
}

func sinceOf(w http.ResponseWriter, req *http.Request) (since time.Duration, ok bool) {
	typed := req.FormValue("since")
	nanoseconds, err := strconv.ParseInt(typed, 10, 64)
	if err != nil && typed != "" {
		http.Error(w, "since must be nanoseconds on the sensor's clock", http.StatusBadRequest)
		return 0, false
	}
	return time.Duration(nanoseconds), true
}

func reply[T Status | Window](w http.ResponseWriter, answer T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(answer) // the reader notices a cut
}

// firstSince finds the first remembered call that began at a time or later, in a
// log that only Begin has written.
func (r *Recorder) firstSince(since time.Duration) Ticket {
	r.mu.Lock()
	defer r.mu.Unlock()
	oldest := r.older.first
	return oldest + Ticket(sort.Search(int(r.newer.next()-oldest), func(i int) bool {
		call, _ := r.find(oldest + Ticket(i))
		return call.Start >= since
	}))
}
