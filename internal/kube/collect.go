package kube

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A collector holds the Pods' logs, by name. It is safe for concurrent use.
type collector struct {
	mu   sync.Mutex
	logs map[string]*shardLog
}

func (c *collector) take(podName string, line []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.logs[podName] == nil {
		c.logs[podName] = new(shardLog)
	}
	c.logs[podName].take(line)
}

func (c *collector) log(podName string) shardLog {
	c.mu.Lock()
	defer c.mu.Unlock()
	if log := c.logs[podName]; log != nil {
		return *log
	}
	return shardLog{}
}

// counts adds up the errors. Every shard sees the same calls, so the latest count stands.
func (c *collector) counts() (all Counts) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, log := range c.logs {
		all.Errors += log.counts.Errors
		if calls := log.counts.Calls; calls != nil && (all.Calls == nil || *calls > *all.Calls) {
			all.Calls = new(*calls)
		}
	}
	return all
}

// follow reads the logs as they are written, until they or ctx end. Only so can
// it have the last words of a Pod that is being deleted. What it misses, fetch
// asks for again.
func (c *collector) follow(ctx context.Context, k kubectl, selector string, pods int) {
	cmd := k.detached().command(ctx, "logs", "--selector="+selector, "--container="+container,
		"--follow", "--prefix", "--tail=-1", "--ignore-errors", fmt.Sprint("--max-log-requests=", pods))
	output, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { _ = output.Close() })()
	eachLine(output, func(line []byte) {
		source, text, _ := bytes.Cut(line, []byte("/"+container+"] "))
		if name, ok := bytes.CutPrefix(source, []byte("[pod/")); ok {
			c.take(string(name), text)
		}
	})
	_ = output.Close()
	_ = cmd.Wait()
}

// fetch reads afresh the logs of Pods whose result has not come.
func (c *collector) fetch(ctx context.Context, k kubectl, podNames []string) {
	const atOnce, attempts = 8, 3
	var fetching errgroup.Group
	fetching.SetLimit(atOnce)
	for _, name := range podNames {
		fetching.Go(func() error {
			for attempt := 1; c.log(name).result == nil; attempt++ {
				text, err := k.call(ctx, nil, "logs", name, "--container="+container)
				if err == nil || attempt == attempts {
					c.replace(name, text, err)
					break
				}
			}
			return nil
		})
	}
	_ = fetching.Wait()
}

func (c *collector) replace(podName string, text []byte, err error) {
	fresh := c.log(podName)
	if err != nil {
		fresh.fault = fmt.Errorf("its log cannot be read: %w", err)
	} else {
		fresh = shardLog{}
		eachLine(bytes.NewReader(text), fresh.take)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if followed := c.logs[podName]; followed == nil || followed.result == nil {
		c.logs[podName] = &fresh
	}
}
