package kube

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/stampede/stampede/internal/result"
)

// A Pod's log is its only way out. It holds messages, lines of progress, the
// result on the one line that starts with a brace, and then that line's checksum
// and length.
const (
	progressPrefix = "progress "
	checksumPrefix = "sha256 "
	messagePrefix  = "stampede: "

	maxMessages = 20
)

// Counts is how a shard is doing.
type Counts struct {
	Errors int64 `json:"errors"`
	// Calls is the origin's calls for all shards, or nil if nothing counts them.
	Calls *int64 `json:"calls,omitempty"`
}

// WriteCounts adds a line of progress to a Pod's log.
func WriteCounts(log io.Writer, counts Counts) {
	text, _ := json.Marshal(counts) // numbers cannot fail
	fmt.Fprintf(log, "%s%s\n", progressPrefix, text)
}

// WriteResult ends a Pod's log.
func WriteResult(log io.Writer, r *result.Result) error {
	// The line is neither indented nor copied, since it may be a large part of the Pod's memory.
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if _, err := log.Write(line); err != nil {
		return err
	}
	_, err = fmt.Fprintf(log, "\n%s\n", checksumLine(line))
	return err
}

func checksumLine(result []byte) string {
	return fmt.Sprintf("%s%x %d", checksumPrefix, sha256.Sum256(result), len(result))
}

// A shardLog is what has been read of one Pod's log, in any number of readings.
//
// A kubelet may rotate a log in the middle of the result. Whoever was following
// has the old file to its end, and a later reading gives only the new one, so
// the result is put together from both.
type shardLog struct {
	counts   Counts
	messages []string // the first few
	last     string   // of the program's own messages
	result   *result.Result

	// head is the line that began the result, and tail the latest line of no known kind.
	head, tail []byte
	checksum   string
	fault      error
}

var errDamaged = errors.New("its result is cut off or damaged, as when a node rotates a log at 10 MiB while nobody is reading it; run again, or use more shards, so that each has less to report")

// take keeps the line.
func (l *shardLog) take(line []byte) {
	line = bytes.TrimRight(line, "\r\n")
	switch {
	case len(line) == 0 || l.result != nil:
	case bytes.HasPrefix(line, []byte(`{"format":`)):
		l.head = line
		l.check()
	case bytes.HasPrefix(line, []byte(checksumPrefix)):
		l.checksum = string(line)
		l.check()
	case bytes.HasPrefix(line, []byte(progressPrefix)):
		_ = json.Unmarshal(line[len(progressPrefix):], &l.counts) // the next one will do
	default:
		message, isOurs := strings.CutPrefix(asMessage(line), messagePrefix)
		if isOurs {
			l.last = message
		} else {
			l.tail = line
		}
		if len(l.messages) < maxMessages && !slices.Contains(l.messages, message) {
			l.messages = append(l.messages, message)
		}
	}
}

func asMessage(line []byte) string {
	return strings.TrimSpace(string(line[:min(len(line), maxObjectBytes)]))
}

// check takes the result if the head, alone or with the tail, has the checksum.
func (l *shardLog) check() {
	l.fault = errDamaged
	size, _ := strconv.Atoi(l.checksum[strings.LastIndexByte(l.checksum, ' ')+1:])
	for _, tail := range [][]byte{nil, l.tail} {
		// The two may overlap.
		needed := size - len(tail)
		if size == 0 || needed < 0 || needed > len(l.head) {
			continue
		}
		text := slices.Clip(l.head[:needed]) // so that a tail does not overwrite the head
		text = append(text, tail...)
		if checksumLine(text) == l.checksum {
			if l.result, l.fault = result.Decode(bytes.NewReader(text)); l.fault != nil {
				l.fault = fmt.Errorf("its result %w", l.fault)
			}
			l.messages = slices.DeleteFunc(slices.Clone(l.messages), func(m string) bool { return m == asMessage(tail) })
			l.head, l.tail = nil, nil
			return
		}
	}
}

// lastWords is the program's own error or else the top of a crash, if it said anything.
func (l *shardLog) lastWords() string {
	for _, message := range l.messages {
		if strings.HasPrefix(message, "panic: ") || strings.HasPrefix(message, "fatal error: ") {
			return message
		}
	}
	if l.last == "" && len(l.messages) > 0 && l.fault == nil {
		return l.messages[0]
	}
	return l.last
}

// eachLine gives the last line too, however the text ends.
func eachLine(text io.Reader, take func(line []byte)) {
	for lines := bufio.NewReaderSize(text, 64<<10); ; {
		line, err := lines.ReadBytes('\n')
		if take(line); err != nil {
			return
		}
	}
}
