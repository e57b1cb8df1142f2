name: hot-key
description: One popular key expires under steady traffic.
duration: 15s
keys: 1
traffic:
  - {shape: steady, rate: 500}
cache:
  ttl: 5s
  start: warm
origin:
  # Everyone who arrives during a refill misses too: λ×T = 500/s × 200ms = 100.
  latency: 200ms
strategies:
  - naive          # each of them calls the origin
  - single-flight  # one calls, and the rest wait for it
  - refresh-ahead  # one calls before the expiry, and nobody waits
