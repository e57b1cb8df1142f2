package http1

import (
	"bytes"
	"math"
)

// MaxHeaderBytes bounds a reply's status line and headers, those of any 1xx
// replies included. It bounds each chunk's size line, and the trailers, too.
const MaxHeaderBytes = 1 << 20

// A ReplyError is why bytes are not a reply. Its text is a short cause, fit
// for counting by.
type ReplyError string

func (e ReplyError) Error() string { return string(e) }

// The ways in which a reply goes wrong.
const (
	ErrNoReply    ReplyError = "closed without a reply"
	ErrCutOff     ReplyError = "cut-off reply"
	ErrStatusLine ReplyError = "garbled status line"
	ErrHeader     ReplyError = "garbled header"
	ErrLength     ReplyError = "garbled Content-Length"
	ErrChunk      ReplyError = "garbled chunk"
	ErrTooLarge   ReplyError = "headers over 1 MiB"
)

type state uint8

const (
	inStatusLine state = iota
	inHeaders
	inBody
	inBodyUntilClose
	inChunkSize
	inChunk
	inChunkEnd
	inTrailers
	complete
)

// A Parser reads one reply at a time from bytes split anywhere, and discards
// the body. The zero value awaits the reply to a request other than HEAD.
// After an error it must be Reset.
type Parser struct {
	state     state
	toHead    bool
	begun     bool
	partial   []byte // a line whose end has not come
	lineBytes int    // counted against MaxHeaderBytes
	remaining int64  // of the body or chunk
	head

	expected            expectation
	required, forbidden search
}

// head is what the status line and headers have said so far.
type head struct {
	status           int
	http10           bool
	close, keepAlive bool
	hasLength        bool
	encoded, chunked bool
	compressed       bool
	lastFrames       bool // the last header was one that frames the body
	label            Label
}

// Reset readies the parser for the next reply, to a HEAD request or another.
func (p *Parser) Reset(toHead bool) {
	*p = Parser{
		toHead: toHead, partial: p.partial[:0],
		required: search{tail: p.required.tail[:0]}, forbidden: search{tail: p.forbidden.tail[:0]},
	}
}

// Done reports whether the reply is complete.
func (p *Parser) Done() bool { return p.state == complete }

// Status is the complete reply's status code.
func (p *Parser) Status() int { return p.status }

// Label is what the complete reply's cache status headers say.
func (p *Parser) Label() Label { return p.label }

// KeepAlive reports whether the connection can carry another request after
// the complete reply.
func (p *Parser) KeepAlive() bool { return !p.close && (!p.http10 || p.keepAlive) }

// Feed takes the next bytes, and returns how many belong to the reply: all of
// them, unless it is Done.
func (p *Parser) Feed(data []byte) (used int, err error) {
	p.begun = p.begun || len(data) > 0
	for used < len(data) && p.state != complete && err == nil {
		var n int
		switch p.state {
		case inBody, inChunk, inBodyUntilClose:
			n = p.feedBody(data[used:])
			p.required.feed(p.expected.contains, data[used:used+n])
			p.forbidden.feed(p.expected.lacks, data[used:used+n])
		default:
			n, err = p.feedLine(data[used:])
		}
		used += n
	}
	return used, err
}

// End says that the server closed the connection, which completes a body that
// has no stated length. It returns nil if the reply is Done.
func (p *Parser) End() error {
	switch {
	case p.state == complete || p.state == inBodyUntilClose:
		p.state = complete
		return nil
	case p.begun:
		return ErrCutOff
	}
	return ErrNoReply
}

// feedBody returns how many of the bytes are body.
func (p *Parser) feedBody(data []byte) int {
	if p.state == inBodyUntilClose {
		return len(data)
	}
	n := min(int64(len(data)), p.remaining)
	if p.remaining -= n; p.remaining == 0 {
		if p.state == inChunk {
			p.state = inChunkEnd
		} else {
			p.state = complete
		}
	}
	return int(n)
}

func (p *Parser) feedLine(data []byte) (int, error) {
	n := bytes.IndexByte(data, '\n') + 1
	whole := n > 0
	if !whole {
		n = len(data)
	}
	if p.lineBytes += n; p.lineBytes > MaxHeaderBytes {
		return n, ErrTooLarge
	}
	line := data[:n]
	if !whole || len(p.partial) > 0 {
		p.partial = append(p.partial, line...)
		line = p.partial
	}
	if !whole {
		// A server that speaks something else may never send a line break.
		start := bytes.TrimSuffix(line[:min(len(line), len(version))], []byte("\r"))
		if p.state == inStatusLine && string(start) != version[:len(start)] {
			return n, ErrStatusLine
		}
		return n, nil
	}
	p.partial = p.partial[:0]
	return n, p.line(bytes.TrimSuffix(line[:len(line)-1], []byte("\r")))
}

func (p *Parser) line(line []byte) error {
	switch p.state {
	case inStatusLine:
		if len(line) > 0 { // some servers leave a blank line after a body
			return p.statusLine(line)
		}
	case inHeaders:
		if len(line) > 0 {
			return p.headerLine(line)
		}
		p.endHeaders()
	case inChunkSize:
		return p.chunkSize(line)
	case inChunkEnd:
		if len(line) > 0 {
			return ErrChunk
		}
		p.state = inChunkSize
	default:
		if len(line) == 0 {
			p.state = complete
		} else if !isBlank(line[0]) && bytes.IndexByte(line, ':') <= 0 {
			return ErrHeader
		}
	}
	return nil
}

const version = "HTTP/1."

func (p *Parser) statusLine(line []byte) error {
	rest, ok := bytes.CutPrefix(line, []byte(version))
	if !ok || len(rest) < 2 || rest[0] < '0' || rest[0] > '9' || rest[1] != ' ' {
		return ErrStatusLine
	}
	code, _, _ := bytes.Cut(trimBlanks(rest[2:]), []byte(" "))
	status, ok := parseNumber(code, 10)
	if !ok || len(code) != 3 || status < 100 {
		return ErrStatusLine
	}
	p.head = head{status: int(status), http10: rest[0] == '0'}
	p.state = inHeaders
	return nil
}

// headerLine is the one place that headers pass through.
func (p *Parser) headerLine(line []byte) error {
	if isBlank(line[0]) {
		// A folded line continues the last header. Guessing at a folded
		// length would put every later reply out of step.
		if p.lastFrames {
			return ErrHeader
		}
		return nil
	}
	colon := bytes.IndexByte(line, ':')
	if colon <= 0 {
		return ErrHeader
	}
	name, value := line[:colon], line[colon+1:]
	p.lastFrames = false
	switch {
	case isWord(name, "content-length"):
		length, ok := parseNumber(trimBlanks(value), 10)
		if !ok || p.hasLength && length != p.remaining {
			return ErrLength
		}
		p.remaining, p.hasLength, p.lastFrames = length, true, true
	case isWord(name, "transfer-encoding") && !p.http10:
		last := value[bytes.LastIndexByte(value, ',')+1:]
		p.encoded, p.chunked, p.lastFrames = true, isWord(trimBlanks(last), "chunked"), true
		p.compressed = p.compressed || !isWord(trimBlanks(value), "chunked")
	case p.expected.readsBody() && isWord(name, "content-encoding"):
		coding := trimBlanks(value)
		p.compressed = p.compressed || len(coding) > 0 && !isWord(coding, "identity")
	case isWord(name, "connection"):
		for len(value) > 0 {
			var option []byte
			option, value, _ = bytes.Cut(value, []byte(","))
			p.close = p.close || isWord(trimBlanks(option), "close")
			p.keepAlive = p.keepAlive || isWord(trimBlanks(option), "keep-alive")
		}
	default:
		p.label = p.label.with(name, value)
	}
	return nil
}

// endHeaders finds how the body is framed, by RFC 9112 section 6.3.
func (p *Parser) endHeaders() {
	switch {
	case p.status == 101: // what follows is no longer HTTP
		p.state, p.close = complete, true
	case p.status < 200:
		p.state = inStatusLine
	case p.toHead || p.status == 204 || p.status == 304:
		p.state = complete
	case p.chunked:
		p.state, p.lineBytes = inChunkSize, 0
	case p.encoded || !p.hasLength:
		p.state, p.close = inBodyUntilClose, true
	case p.remaining == 0:
		p.state = complete
	default:
		p.state = inBody
	}
}

func (p *Parser) chunkSize(line []byte) error {
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, ok := parseNumber(trimBlanks(digits), 16)
	if !ok {
		return ErrChunk
	}
	p.state, p.remaining, p.lineBytes = inChunk, size, 0
	if size == 0 {
		p.state = inTrailers
	}
	return nil
}

// parseNumber takes digits alone, where strconv would take a sign, and would
// allocate for the string.
func parseNumber(digits []byte, base int64) (n int64, ok bool) {
	for _, c := range digits {
		digit := base
		if lower := c | 0x20; '0' <= c && c <= '9' {
			digit = int64(c - '0')
		} else if 'a' <= lower && lower <= 'f' {
			digit = int64(lower-'a') + 10
		}
		if digit >= base || n >= math.MaxInt64/16 {
			return 0, false
		}
		n = n*base + digit
	}
	return n, len(digits) > 0
}

func isWord(b []byte, word string) bool {
	return len(b) == len(word) && bytes.EqualFold(b, []byte(word))
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func trimBlanks(b []byte) []byte { return bytes.Trim(b, " \t") }
