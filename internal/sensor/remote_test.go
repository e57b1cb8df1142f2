package sensor

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stampede/stampede/probe"
)

func statementOf(text string, values ...string) Subject {
	s := Subject{Label: text, Verb: text}
	for i, value := range values {
		s.Params = append(s.Params, Param{Name: strconv.Itoa(i), Value: value})
	}
	return s
}

func TestASealedWindowMatchesAsThePlainReadingDoes(t *testing.T) {
	for path, requests := range map[string][]string{
		"/items/{key}":          {"GET /items/3", "GET /items/3?id=a1", "GET /items/3?id=b2", "GET /items/77", "GET /health"},
		"/item-{key}.html?a=b":  {"GET /item-3.html?a=b", "GET /item-4.html?a=b", "GET /item-4.html?a=c"},
		"/find?q=sku{key}&n=5":  {"GET /find?n=5&q=sku7", "GET /find?n=5&q=sku8"},
		"/rewritten/away/{key}": {"POST /rpc id=3&password=hunter2", `POST /rpc {"hunter2":4}`, "GET /a/3/r11", "GET /a/3/r12", "GET /b/3/r13"},
	} {
		tr, keys := trace{NewRecorder()}, numbered(path, 10)
		for i, request := range requests {
			tr.add(time.Duration(i)*ms, request)
		}
		saved, err := json.Marshal(seal(tr.Reading()))
		if err != nil || strings.Contains(string(saved), "hunter2") || strings.Contains(string(saved), "sku7") {
			t.Fatalf("%s: %v in %s", path, err, saved)
		}
		var window Window
		if err := json.Unmarshal(saved, &window); err != nil {
			t.Fatal(err)
		}
		got, want := callsOf(window.Unseal(keys), keys), tr.match(keys)
		if !slices.Equal(got, want) || want[0].Match != probe.Matched {
			t.Errorf("%s: got %+v, want %+v", path, got, want)
		}
	}
}

func TestALimitIsNotAKey(t *testing.T) {
	r := NewRecorder()
	for _, id := range []string{"7", "1", "4"} {
		r.Add(statementOf("SELECT * FROM items WHERE id = ? LIMIT ?", id, "1"), r.epoch, r.epoch, false)
	}
	for i, call := range callsOf(r.Reading(), numbered("/{key}", 10)) {
		if want := []int{7, 1, 4}[i]; call.Key != want || call.Match != probe.Matched {
			t.Errorf("got %+v, want key %d", call, want)
		}
	}
}

func TestKindsLeaveOutNumbers(t *testing.T) {
	s := subjectOf("GET /v2/a%20b/item-17?page=3")
	kind := s.kind()
	pattern := regexp.MustCompile(kind.Pattern)
	if kind.Label != "GET /v2/a%20b/item-{n}?page=…" || !pattern.MatchString(s.Label) || pattern.MatchString(s.Label+"&x=…") {
		t.Errorf("got %+v", kind)
	}
}

func TestABoundedRecorderForgetsAndSaysSo(t *testing.T) {
	const limit = 64 << 10
	r := NewBoundedRecorder(limit)
	hung := r.Begin(statementOf("hung"))
	for i := range 20_000 {
		r.End(r.Begin(statementOf("q", strconv.Itoa(i))), false)
	}
	r.End(hung, false)
	all, whole := r.readingSince(0)
	if held := r.older.bytes + r.newer.bytes; whole || held > limit+1024 || len(r.open) > 0 || r.Count() != 20_001 {
		t.Errorf("whole %v, %d bytes, %d open, count %d", whole, held, len(r.open), r.Count())
	}
	if last := all.Subjects[all.Calls[len(all.Calls)-1].Subject]; last.Params[0].Value != "19999" {
		t.Errorf("the latest call is %+v", last)
	}
	if _, whole := r.readingSince(r.forgotten + 1); !whole {
		t.Error("a window after what was forgotten is not whole")
	}
}

func TestQuietOverlooksOtherTraffic(t *testing.T) {
	r := NewRecorder()
	r.epoch = r.epoch.Add(-time.Hour)
	r.Begin(statementOf("ours, from before"))
	r.Begin(statementOf("theirs"))
	if ours, all := r.Quiet(1, regexp.MustCompile("ours")), r.Quiet(1, nil); ours < time.Hour || all != 0 {
		t.Errorf("quiet for %s, and %s for all", ours, all)
	}
}

func TestTimesAreMovedToOurClock(t *testing.T) {
	start := time.Now()
	at := func(theirs, ours time.Duration) fix {
		return fix{Status{Now: 72*time.Hour + theirs}, start.Add(ours), ms}
	}
	window := func() Window {
		return Window{Sealed: Reading{Calls: []Call{
			{Start: 72*time.Hour - 5*ms}, // before the run
			{Start: 72*time.Hour - ms/2, End: 72*time.Hour + 100*ms},
			{Start: 72*time.Hour + 500_500*ms, End: 72*time.Hour + 600_600*ms},
		}}}
	}
	drifting := window()
	drifting.align(at(0, 0), at(1001*time.Second, 1000*time.Second), start)
	calls := drifting.Sealed.Calls
	if len(calls) != 2 || calls[0].Start != 0 || calls[1].Start.Round(ms) != 500*time.Second || drifting.Uncertainty != ms {
		t.Errorf("a clock that gains 0.1%%: %+v", drifting)
	}
	paused := window()
	paused.align(at(0, 0), at(990*time.Second, 1000*time.Second), start)
	if paused.Uncertainty < 10*time.Second {
		t.Errorf("a clock that stood still for 10s is known to within %s", paused.Uncertainty)
	}
}

func TestRemoteReadsASkewedSensorOverASlowLink(t *testing.T) {
	t.Parallel()
	const delay = 20 * ms // all of it on the way there, which is the worst case
	recorder := NewRecorder()
	recorder.epoch = recorder.epoch.Add(-72 * time.Hour)
	control := Control{Name: "test tap", Recorder: recorder}.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		time.Sleep(delay)
		control.ServeHTTP(w, req)
	}))
	defer server.Close()
	recorder.End(recorder.Begin(statementOf("long before")), false)
	remote, err := Connect(t.Context(), server.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer remote.Close()

	start := time.Now()
	time.Sleep(50 * ms)
	earliest := time.Since(start)
	recorder.End(recorder.Begin(statementOf("q", "secret")), false)
	latest := time.Since(start)
	if status, err := remote.Status(t.Context(), start, 0, nil); status.Calls != 1 || err != nil {
		t.Errorf("%+v, %v", status, err)
	}
	if status, err := remote.Status(t.Context(), start, 0, regexp.MustCompile("before")); status.Calls != 0 || status.Next != 2 || err != nil {
		t.Errorf("with a match: %+v, %v", status, err)
	}
	w, err := remote.Read(t.Context(), start, 0)
	if err != nil || len(w.Sealed.Calls) != 1 || w.Sensor != "test tap" {
		t.Fatalf("%+v, %v", w, err)
	}
	if at := w.Sealed.Calls[0].Start; w.Uncertainty < delay/2 || at < earliest-w.Uncertainty || at > latest+w.Uncertainty {
		t.Errorf("the call is at %s ± %s, want %s to %s", at, w.Uncertainty, earliest, latest)
	}
}

func TestRemoteNamesWhatWentWrong(t *testing.T) {
	t.Parallel()
	saying := func(body string) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
	}
	for want, later := range map[string]http.Handler{
		"restarted":       Control{Recorder: NewRecorder()}.Handler(),
		"add --metric":    saying("# TYPE calls counter"),
		"another version": saying(`{"stampede_sensor": 99}`),
		"did not answer":  http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
	} {
		var handler atomic.Pointer[http.Handler]
		handler.Store(new(Control{Recorder: NewRecorder()}.Handler()))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { (*handler.Load()).ServeHTTP(w, req) }))
		defer server.Close()
		remote, err := Connect(t.Context(), "http://me:hunter2@"+server.Listener.Addr().String(), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer remote.Close()
		handler.Store(&later)
		if _, err := remote.Read(t.Context(), time.Now(), 0); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if (Window{Sealed: Reading{Calls: []Call{{Subject: 3}}}}).Check() == nil {
		t.Error("a call with no subject passed")
	}
}

func TestControlIsReadOnly(t *testing.T) {
	for _, path := range []string{"/", statusPath, windowPath} {
		reply := httptest.NewRecorder()
		Control{Recorder: NewRecorder()}.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodPost, path, nil))
		if reply.Code != http.StatusMethodNotAllowed {
			t.Errorf("POST %s: status %d", path, reply.Code)
		}
	}
}
