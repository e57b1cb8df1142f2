package kube

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/stampede/stampede/internal/result"
)

// A Pod's log is its only way out. It holds messages, lines of progress, the
// result on the one line that starts with a brace, and then that line's checksum.
const (
	progressPrefix = "progress "
	checksumPrefix = "sha256 "
	messagePrefix  = "stampede: "

	maxLineBytes = 256 << 20 // as for a saved result
	maxMessages  = 20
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
	var indented, line bytes.Buffer
	if err := result.Encode(&indented, r); err != nil {
		return err
	}
	if err := json.Compact(&line, indented.Bytes()); err != nil {
		return err
	}
	_, err := fmt.Fprintf(log, "%s\n%s\n", line.Bytes(), checksumLine(line.Bytes()))
	return err
}

func checksumLine(result []byte) string {
	return fmt.Sprintf("%s%x", checksumPrefix, sha256.Sum256(result))
}

// A shardLog is what has been read of one Pod's log.
type shardLog struct {
	counts   Counts
	messages []string // the first few
	last     string   // of the program's own messages
	result   *result.Result

	unchecked []byte
	fault     error
}

var errDamaged = errors.New("its result is cut off or damaged, as when a node rotates a log at 10 MiB; use more shards, so that each has less to report")

func (l *shardLog) take(line []byte) {
	line = bytes.TrimSpace(line)
	switch {
	case len(line) == 0 || l.result != nil:
	case bytes.HasPrefix(line, []byte(`{"format":`)):
		l.unchecked, l.fault = bytes.Clone(line), errDamaged
	case bytes.HasPrefix(line, []byte(checksumPrefix)):
		if l.fault = errDamaged; string(line) == checksumLine(l.unchecked) {
			if l.result, l.fault = result.Decode(bytes.NewReader(l.unchecked)); l.fault != nil {
				l.fault = fmt.Errorf("its result %w", l.fault)
			}
		}
		l.unchecked = nil
	case bytes.HasPrefix(line, []byte(progressPrefix)):
		_ = json.Unmarshal(line[len(progressPrefix):], &l.counts) // the next one will do
	default:
		message, isOurs := strings.CutPrefix(string(line[:min(len(line), maxObjectBytes)]), messagePrefix)
		if isOurs {
			l.last = message
		}
		if len(l.messages) < maxMessages {
			l.messages = append(l.messages, message)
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

// eachLine gives lines that are valid only until take returns.
func eachLine(text io.Reader, take func(line []byte)) {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 1<<20), maxLineBytes)
	for lines.Scan() {
		take(lines.Bytes())
	}
}
