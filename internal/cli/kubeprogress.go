package cli

import "sync"

// jobProgress shares standard error between a Job's progress and its messages.
// It is safe for concurrent use.
type jobProgress struct {
	show func() (stop func())

	mu    sync.Mutex
	stop  func() // nil while nothing is shown
	ended bool
}

func (p *jobProgress) begin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ended {
		p.stop = p.show()
	}
}

// around makes way for a message, which a bar would draw over.
func (p *jobProgress) around(say func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stop != nil {
		p.stop()
		defer func() { p.stop = p.show() }()
	}
	say()
}

func (p *jobProgress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stop != nil {
		p.stop()
	}
	p.stop, p.ended = nil, true
}
