package accesslog

import (
	"bytes"
	"errors"
)

var errNotCombined = errors.New(`it has no [time] followed by a "request" in quotes`)

func fitsCombined(line []byte) bool {
	stamp, request, ok := splitCombined(line)
	_, _, _, clock := cutClock(stamp)
	return ok && clock && len(request) > 0
}

// splitCombined goes by the brackets, so that a virtual host, a list of proxies
// or a syslog prefix may stand before them, and anything after the request.
func splitCombined(line []byte) (stamp, request []byte, ok bool) {
	if end := bytes.Index(line, []byte(`] "`)); end >= 0 {
		start := bytes.LastIndexByte(line[:end], '[')
		rest := line[end+len(`] "`):]
		if length := indexUnescaped(rest, []byte(`"`)); start >= 0 && length >= 0 {
			stamp, request, ok = line[start+1:end], rest[:length], true
		}
	}
	if ok && bytes.IndexByte(request, ' ') > 0 && hasClock(stamp) {
		return stamp, request, true
	}
	// Custom formats put a host or a status between the two.
	if before, later, found := cutRequest(line); found {
		for part := range bytes.SplitSeq(before, []byte("[")) {
			if inside, _, closed := bytes.Cut(part, []byte("]")); closed && hasClock(inside) {
				return inside, later, true
			}
		}
	}
	return stamp, request, ok
}

// cutRequest finds the first field in quotes that is a request with its version.
func cutRequest(line []byte) (before, request []byte, found bool) {
	for from := 0; ; {
		start := bytes.IndexByte(line[from:], '"') + from + 1
		length := indexUnescaped(line[start:], []byte(`"`))
		if start == from || length < 0 {
			return nil, nil, false
		}
		request, from = line[start:start+length], start+length+1
		if _, target, ok := splitRequestLine(request); ok && bytes.Contains(request, []byte(" HTTP/")) && (bytes.HasPrefix(target, root) || isURL(target)) {
			return line[:start], request, true
		}
	}
}

// quotedRequest finds the request in a line of a log that another log wraps.
func quotedRequest(line []byte) (method, target []byte, found bool) {
	if _, request, ok := splitCombined(line); ok {
		method, target, found = splitRequestLine(request)
	}
	return method, target, found && (bytes.HasPrefix(target, root) || isURL(target))
}

// readCombined reads the common and combined formats of nginx and Apache.
func readCombined(s *source) error {
	return s.eachLine(func(line []byte, r *request) (err error) {
		stamp, text, ok := splitCombined(line)
		switch {
		case line[0] == '#':
			return errNotARow
		case !ok:
			return errNotCombined
		}
		if r.at, err = s.times.read(stamp, 0); err != nil {
			return err
		}
		if r.method, r.target, ok = splitRequestLine(text); !ok {
			return ErrNoRequest
		}
		r.target = unescape(r.target)
		return nil
	})
}
