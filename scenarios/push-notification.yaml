name: push-notification
description: Waiters that sleep and poll use up the workers, and other keys time out.
duration: 15s
traffic:
  # These keys stay in the cache all through the run.
  - {shape: steady, rate: 2000, keys: {count: 1000, first: 1}}
  # The notification sends readers to key 0, a story that has just changed.
  - {shape: spike, peak: 400, at: 5s, hold: 3s, decay: 5s, keys: 1}
cache:
  ttl: 1h
app:
  instances: 4
  workers: 25
origin:
  latency: 3s
client:
  timeout: 1s
events:
  - {at: 5s, do: expire, key: 0}
strategies:
  # One call, but each waiter holds a worker while it sleeps.
  - {use: distributed-lock, name: polling}
  # Waiting without polling holds a worker just the same.
  - single-flight
  # The waiters take the old value and go.
  - {use: distributed-lock, name: serve-stale, serve_stale: true}
