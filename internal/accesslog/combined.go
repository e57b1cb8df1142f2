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
	end := bytes.Index(line, []byte(`] "`))
	if end < 0 {
		return nil, nil, false
	}
	start := bytes.LastIndexByte(line[:end], '[')
	rest := line[end+len(`] "`):]
	length := indexUnescaped(rest, []byte(`"`))
	if start < 0 || length < 0 {
		return nil, nil, false
	}
	return line[start+1 : end], rest[:length], true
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
