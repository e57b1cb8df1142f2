name: hung-leader
description: The one caller that everyone waits for hangs, or dies with the lock.
duration: 20s
keys: 1
traffic:
  - {shape: steady, rate: 500}
cache:
  ttl: 5s
origin:
  latency: 200ms
events:
  # The key expires at 5s, and the call that would refill it hangs.
  - {at: 5s, do: hang-origin, for: 4s}
strategies:
  # The waiters hang for as long as their leader does.
  - {use: single-flight, name: no-timeout}
  # A timeout frees them, with an error.
  - {use: single-flight, name: timeout, wait_timeout: 300ms}
  # A fallback gives them the old value instead.
  - {use: single-flight, name: fallback, wait_timeout: 300ms, fallback: stale}
  # In these two the origin is well, but the lock's holder dies. Nobody calls
  # until the lock runs out.
  - {use: distributed-lock, name: crash-10s, lock_ttl: 10s, set: {events.0.do: crash-leader}}
  - {use: distributed-lock, name: crash-400ms, lock_ttl: 400ms, set: {events.0.do: crash-leader}}
