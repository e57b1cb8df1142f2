//go:build linux

package testserver

import (
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A containerLog takes both of a process's outputs, a line at a time.
type containerLog struct {
	mu    sync.Mutex
	lines []logLine
	// The log is rotated once, rotateAt bytes into the first line that is longer.
	// The new file begins with the line numbered rotated.
	rotateAt, rotated int
	// breaks counts the times that its readers were cut off.
	breaks atomic.Int64
}

type logLine struct {
	at   time.Time
	text string
}

// A logStream is one output. As in a runtime's log, the other cannot cut into its lines.
type logStream struct {
	log     *containerLog
	pending strings.Builder
}

func (s *logStream) Write(data []byte) (int, error) {
	for line := range strings.Lines(string(data)) {
		s.pending.WriteString(line)
		if strings.HasSuffix(line, "\n") {
			s.flush()
		}
	}
	return len(data), nil
}

func (s *logStream) flush() {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	l, text := s.log, s.pending.String()
	s.pending.Reset()
	if l.rotated == 0 && 0 < l.rotateAt && l.rotateAt < len(text) {
		l.lines = append(l.lines, logLine{time.Now(), text[:l.rotateAt]})
		l.rotated, text = len(l.lines), text[l.rotateAt:]
	}
	if text != "" {
		l.lines = append(l.lines, logLine{time.Now(), text})
	}
}

func (l *containerLog) read() []logLine {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines
}

// newest is where the file that a new reader gets begins.
func (l *containerLog) newest() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.rotated
}

// RotateLog has the log rotated so many bytes into a long line. At its worst, as
// here, a kubelet gives a follower the old file alone, and later readers the new.
func (p *Pod) RotateLog(at int) {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	p.log.rotateAt = at
}

// BreakLog cuts off those who follow the log, as a restart of the API server does.
func (p *Pod) BreakLog() { p.log.breaks.Add(1) }

// Log returns all that the Pod has printed.
func (p *Pod) Log() string {
	var text strings.Builder
	for _, line := range p.log.read() {
		text.WriteString(line.text)
	}
	return text.String()
}

// serveLog answers the API server, on behalf of kubectl logs.
func (k *kubelet) serveLog(w http.ResponseWriter, r *http.Request) {
	pods := k.cluster.Pods(r.PathValue("namespace"))
	found := slices.IndexFunc(pods, func(p *Pod) bool { return p.Name == r.PathValue("pod") })
	if found < 0 || !isClosed(pods[found].started) {
		http.Error(w, "container is waiting to start", http.StatusBadRequest)
		return
	}
	p, query := pods[found], r.URL.Query()
	first, breaks := p.log.newest(), p.log.breaks.Load()
	next := first
	for option := range query {
		if !slices.Contains([]string{"follow", "tailLines", "timestamps", "limitBytes"}, option) {
			http.Error(w, "the stand-in kubelet has no "+option, http.StatusBadRequest)
			return
		}
	}
	if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil {
		next = max(first, len(p.log.read())-tail)
	}
	room, noLimit := strconv.Atoi(query.Get("limitBytes"))
	for ; r.Context().Err() == nil && p.log.breaks.Load() == breaks; time.Sleep(20 * time.Millisecond) {
		last := !query.Has("follow") || isClosed(p.ended)
		for lines := p.log.read(); next < len(lines); next++ {
			if newest := p.log.newest(); newest != first && next >= newest {
				return
			}
			text := lines[next].text
			if query.Has("timestamps") {
				text = lines[next].at.UTC().Format(time.RFC3339Nano) + " " + text
			}
			if noLimit == nil && len(text) >= room {
				_, _ = io.WriteString(w, text[:room])
				return
			}
			room -= len(text)
			_, _ = io.WriteString(w, text)
		}
		if last || http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}
