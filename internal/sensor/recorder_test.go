package sensor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestRecorderTimesCallsAndWaitsForQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewRecorder()
		quietFor := func() (time.Duration, error) { return r.Quiet(0, nil), nil }
		first := r.Begin(subjectOf("GET /items/1"))
		time.Sleep(10 * ms)
		second := r.Begin(subjectOf("GET /items/2"))
		r.End(first, false)
		r.End(first, true)

		ctx, cancel := context.WithTimeout(t.Context(), 90*ms)
		defer cancel()
		if err := WaitQuiet(ctx, ms, quietFor); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("WaitQuiet with a call in flight: %v", err)
		}
		reading := r.Reading()
		want := []Call{{End: 10 * ms}, {Start: 10 * ms, End: 100 * ms, Subject: 1, Unfinished: true}}
		if !slices.Equal(reading.Calls, want) {
			t.Errorf("got %+v, want %+v", reading.Calls, want)
		}
		if calls := callsOf(reading, numbered("/items/{key}", 3)); calls[0].Failed || !calls[1].Failed {
			t.Errorf("only the unfinished call should have failed: %+v", calls)
		}

		time.AfterFunc(100*ms, func() { r.End(second, false) })
		time.AfterFunc(130*ms, func() { r.End(r.Begin(Subject{}), false) })
		asked := time.Now()
		if err := WaitQuiet(t.Context(), 50*ms, quietFor); err != nil || time.Since(asked) != 180*ms {
			t.Errorf("WaitQuiet: %v after %v, want 180ms", err, time.Since(asked))
		}
	})
}

func TestWatchCountsConcurrentCallsInStartOrder(t *testing.T) {
	r := NewRecorder()
	server := httptest.NewServer(Watch(r, http.NotFoundHandler()))
	defer server.Close()
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			for key := range 25 {
				reply, err := server.Client().Get(fmt.Sprint(server.URL, "/items/", key))
				if err != nil {
					t.Error(err)
					return
				}
				_, _ = io.Copy(io.Discard, reply.Body)
				reply.Body.Close()
				r.Reading()
			}
		})
	}
	callers.Wait()
	reading := r.Reading()
	if r.Count() != 500 || len(reading.Subjects) != 25 {
		t.Errorf("%d calls on %d subjects, want 500 on 25", r.Count(), len(reading.Subjects))
	}
	for i, call := range reading.Calls {
		if call.Failed || call.Unfinished || call.Start < reading.Calls[max(0, i-1)].Start {
			t.Fatalf("call %d: %+v", i, call)
		}
	}
}

func TestWhichCallsFailed(t *testing.T) {
	failed := func(handle func(w http.ResponseWriter, leave func())) (failed bool) {
		r := NewRecorder()
		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		defer func() {
			_ = recover()
			call := r.Reading().Calls[0]
			failed = call.Failed && !call.Unfinished
		}()
		Watch(r, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { handle(w, leave) })).
			ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		return
	}
	for status, want := range map[int]bool{200: false, 301: false, 304: false, 404: false, 410: false, 400: true, 429: true, 503: true} {
		if got := failed(func(w http.ResponseWriter, _ func()) { w.WriteHeader(http.StatusEarlyHints); w.WriteHeader(status) }); got != want {
			t.Errorf("status %d: failed is %v", status, got)
		}
	}
	if !failed(func(w http.ResponseWriter, leave func()) { leave(); w.WriteHeader(http.StatusOK) }) {
		t.Error("a caller that left before the reply got an answer")
	}
	if failed(func(w http.ResponseWriter, leave func()) { fmt.Fprint(w, "ok"); leave() }) {
		t.Error("a caller that left after the reply got none")
	}
	if !failed(func(w http.ResponseWriter, _ func()) { fmt.Fprint(w, "half"); panic(http.ErrAbortHandler) }) {
		t.Error("an aborted reply was an answer")
	}
}

func TestBodiesTellCallsApartButAreNotHeld(t *testing.T) {
	list := "[" + strings.Repeat(`"item",`, 5000)
	bodies := []string{
		"", "a", "b", `{"a":1}`, `{"a":[1]}`, `{"b":1}`, `{"a":{}}`, `{"a":[]}`, list + "1]", list + "2]",
		strings.Repeat("x", 50_000) + "1", strings.Repeat("x", 50_000) + "2",
		strings.Repeat("x", 2*maxBody), strings.Repeat("x", 2*maxBody+1),
		strings.Repeat(`{"deep":`, 2000) + "1" + strings.Repeat("}", 2000),
	}
	r := NewRecorder()
	for _, body := range slices.Concat(bodies, bodies) {
		Watch(r, http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
			if passed, _ := io.ReadAll(req.Body); string(passed) != body {
				t.Errorf("passed on %d bytes of %d", len(passed), len(body))
			}
		})).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/q", strings.NewReader(body)))
	}
	subjects := r.Reading().Subjects
	if len(subjects) != len(bodies) {
		t.Errorf("%d subjects for %d bodies", len(subjects), len(bodies))
	}
	for i, s := range subjects {
		if size := len(fmt.Sprint(s)); size > 2*maxParamBytes {
			t.Errorf("subject %d holds %d bytes", i, size)
		}
	}
}
