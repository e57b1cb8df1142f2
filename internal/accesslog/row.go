package accesslog

import (
	"bytes"
	"time"
)

// A row holds the best value for each part of a request.
type row [parts]struct {
	meaning
	text []byte
}

func (w *row) set(m meaning, text []byte) {
	if m.part != noPart && m.beats(w[m.part].meaning) {
		w[m.part].meaning, w[m.part].text = m, text
	}
}

// hasPaths is false for a row with a time alone.
func (w *row) hasPaths() bool {
	line := w[linePart].text
	_, _, isLine := splitRequestLine(line)
	return w[targetPart].part != noPart || isLine || bytes.HasPrefix(line, root)
}

// A rowReader makes requests of named values, for every format that names them.
type rowReader struct {
	s             *source
	names         names
	hasLines      bool   // a table's "request" column holds requests, and not their numbers
	wrapsLines    bool   // the key's column holds whole lines of a log, as from Docker or CloudWatch
	inSeconds     bool   // a duration has had a fraction, so whole ones are not milliseconds
	stamp, target []byte // scratch
}

func newRowReader(s *source) *rowReader { return &rowReader{s: s, names: newNames(s.c.options)} }

func (rr *rowReader) readCells(columns []meaning, cells [][]byte, r *request) error {
	var w row
	for i, m := range columns {
		switch {
		case i < len(cells):
			w.set(m, cells[i])
		case m.part == timePart || m.part == targetPart || m.part == linePart || m.part == methodPart || m.trait == cloudFront:
			return errShortRow
		}
	}
	return rr.read(&w, w[targetPart].part != noPart || w[linePart].part != noPart && rr.hasLines, r)
}

func (rr *rowReader) read(w *row, hasPaths bool, r *request) (err error) {
	if r.at, err = rr.arrival(w); err != nil {
		return err
	}
	if logged(w[methodPart].text) {
		r.method = w[methodPart].text
	}
	if logged(w[hostPart].text) {
		r.host = w[hostPart].text
	}
	if r.pathless = !hasPaths; r.pathless {
		return nil
	}

	value, query := w[targetPart], w[queryPart]
	if rr.wrapsLines {
		var found bool
		if r.method, r.target, found = quotedRequest(value.text); !found {
			return ErrNoRequest
		}
		r.target = unescape(r.target)
		return nil
	}
	method, target, isLine := splitRequestLine(w[linePart].text)
	if isLine = isLine && (bytes.HasPrefix(target, root) || isURL(target) || value.part == noPart); isLine && r.method == nil {
		r.method = method
	}
	switch {
	case isLine && value.trait != raw && rr.names.key == "": // nginx's $uri is decoded
		r.target = target
		return nil
	case value.trait == 0 && rr.names.key == "" && bytes.HasPrefix(w[linePart].text, root) && !bytes.HasPrefix(value.text, w[linePart].text):
		// Beside it, Logstash's "path" is that of the log file.
		value.text = w[linePart].text
	case !logged(value.text) && w[linePart].text != nil:
		return ErrNoRequest
	case !logged(value.text):
		return errTarget
	}
	if method, target, ok := splitRequestLine(value.text); ok && bytes.HasPrefix(target, root) {
		r.method, value.text = method, target
	}

	rr.target = rr.target[:0]
	if value.text[0] != '/' && !isURL(value.text) {
		host, _, found := bytes.Cut(value.text, root)
		switch {
		case value.trait == url && bytes.Contains(value.text, []byte("://")):
			return errNotAPath
		case value.trait == url && found && bytes.ContainsAny(host, ".:"):
			rr.target = append(rr.target, "http://"...)
		default: // a bare key, such as product:42
			rr.target = append(rr.target, '/')
		}
	}
	rr.append(value.text, value.trait)
	if logged(query.text) && value.trait != raw && value.trait != chosen && bytes.IndexByte(value.text, '?') < 0 {
		rr.target = append(rr.target, '?')
		rr.append(bytes.TrimPrefix(query.text, []byte("?")), query.trait)
	}
	r.target = rr.target
	return nil
}

func (rr *rowReader) append(text []byte, t trait) {
	if t == cloudFront {
		rr.target = appendCloudFront(rr.target, text)
	} else {
		rr.target = append(rr.target, text...)
	}
}

// arrival takes the duration off a time that nginx or Caddy wrote at the reply's
// end. A whole second is too rough for that, and is left as it was logged.
func (rr *rowReader) arrival(w *row) (moment, error) {
	stamp, date, duration := w[timePart], w[datePart].text, w[durationPart]
	if bytes.IndexByte(date, ':') >= 0 && stamp.trait != chosen && (stamp.part == noPart || stamp.rank <= usualNames["time"].rank && bytes.IndexByte(stamp.text, ':') < 0) {
		stamp.text = date // beside it, a plain "time" is how long the request took
	} else if stamp.part == noPart {
		stamp.text = date
	} else if before, _, _, found := cutClock(stamp.text); found && len(before) == 0 && len(date) > 0 {
		rr.stamp = append(append(append(rr.stamp[:0], date...), ' '), stamp.text...)
		stamp.text = rr.stamp
	}
	at, err := rr.s.times.read(stamp.text, stamp.unit)
	if err != nil {
		return at, err
	}
	if at.zoneless && w[targetPart].trait == cloudFront {
		at.zoneless = false // it is UTC
	}
	if !at.precise || at.offset || stamp.trait != 0 || !logged(duration.text) || duration.trait == caddy {
		return at, nil
	}
	rr.inSeconds = rr.inSeconds || showsSeconds(duration.text)
	if took, ok := readDuration(duration.text); ok && rr.inSeconds {
		at.nanos -= int64(took.Round(time.Microsecond)) // below that is the error of a float
	}
	return at, nil
}

// showsSeconds is false for a whole number, which is how milliseconds and microseconds are logged.
func showsSeconds(duration []byte) bool {
	_, _, mark, isNumber := splitNumber(duration)
	return !isNumber || mark != 0
}

// readDuration reads seconds, or Caddy's other form, as in 1.5ms. A whole number
// above an hour is in some other unit, or is no duration.
func readDuration(text []byte) (time.Duration, bool) {
	whole, billionths, mark, ok := splitNumber(text)
	if ok {
		return time.Duration(whole*second + billionths), whole < 3600 || mark != 0 && whole < 7*86400
	}
	if plain, err := plainNumber(string(text)); err == nil {
		return readDuration([]byte(plain))
	}
	took, err := time.ParseDuration(string(text))
	return took, err == nil && took >= 0 && took < 7*24*time.Hour
}
