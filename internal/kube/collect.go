package kube

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A collector holds the Pods' logs, by name. It is safe for concurrent use.
type collector struct {
	mu   sync.Mutex
	logs map[string]*shardLog
	// followed counts the bytes that follow has read.
	followed atomic.Int64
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
func (c *collector) follow(ctx context.Context, k kubectl, job *Job) {
	cmd := k.detached().command(ctx, "logs", "--selector="+job.Selector(), "--container="+container,
		"--follow", "--prefix", "--tail=-1", "--ignore-errors", fmt.Sprint("--max-log-requests=", job.spec.Shards))
	output, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { _ = output.Close() })()
	c.takePrefixed(io.TeeReader(output, tally{&c.followed}), job.Name)
	_ = output.Close()
	_ = cmd.Wait()
}

type tally struct{ *atomic.Int64 }

func (t tally) Write(data []byte) (int, error) {
	t.Add(int64(len(data)))
	return len(data), nil
}

// takePrefixed sorts out the logs of a Job's Pods. Where one ends within a line,
// kubectl runs the next Pod's on from it.
func (c *collector) takePrefixed(logs io.Reader, jobName string) {
	eachLine(logs, func(joined []byte) {
		for line := range bytes.SplitSeq(joined, []byte("[pod/"+jobName)) {
			if suffix, text, ok := bytes.Cut(line, []byte("/"+container+"] ")); ok {
				c.take(jobName+string(suffix), text)
			}
		}
	})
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
					c.takeFetched(name, text, err)
					break
				}
			}
			return nil
		})
	}
	_ = fetching.Wait()
}

func (c *collector) takeFetched(podName string, text []byte, err error) {
	eachLine(bytes.NewReader(text), func(line []byte) { c.take(podName, line) })
	c.mu.Lock()
	defer c.mu.Unlock()
	if log := c.logs[podName]; err != nil && log.result == nil {
		log.fault = fmt.Errorf("its log cannot be read: %w", err)
	}
}
