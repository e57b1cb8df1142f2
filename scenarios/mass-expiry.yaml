name: mass-expiry
description: 10,000 keys that were loaded together expire together.
duration: 80s
keys: {count: 10000, pick: uniform}
traffic:
  # Each key is read about once a second, so none has a crowd of its own.
  - {shape: steady, rate: 10000}
cache:
  ttl: 60s
  start: warm
origin:
  latency: 200ms
strategies:
  - naive
  - single-flight  # hardly helps: the calls are for different keys
  - jitter         # spreads the expiries by a sixth of the TTL, ±10s
