package sensor

import (
	"slices"
	"sync"
	"time"
)

const (
	maxTroubles  = 32
	moreTroubles = "the tap had more kinds of trouble than it keeps; restart it to see them"
)

// A troubleLog holds each sentence once. It is safe for concurrent use.
type troubleLog struct {
	mu    sync.Mutex
	notes []troubleNote
}

type troubleNote struct {
	sentence string
	last     time.Time
	lasting  int // open connections that have it
}

// note logs a trouble as of now, and adds to the connections that have it.
func (l *troubleLog) note(sentence string, connections int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.notes, func(n troubleNote) bool { return n.sentence == sentence })
	if i < 0 {
		if len(l.notes) == maxTroubles {
			sentence = moreTroubles
		}
		if len(l.notes) <= maxTroubles {
			l.notes = append(l.notes, troubleNote{sentence: sentence})
		}
		i = len(l.notes) - 1
	}
	l.notes[i].last = time.Now()
	l.notes[i].lasting += connections
}

func (l *troubleLog) since(start time.Time) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var sentences []string
	for _, n := range l.notes {
		if n.lasting > 0 || !n.last.Before(start) {
			sentences = append(sentences, n.sentence)
		}
	}
	return sentences
}
