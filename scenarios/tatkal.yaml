name: tatkal
description: A booking window opens, and its pages go cold as the crowd arrives.
duration: 30s
keys: 5
traffic:
  # The window opens at 10s. The crowd turns up in the second before.
  - {shape: spike, rate: 50, peak: 5000, at: 9s, rise: 1s, hold: 5s, decay: 15s}
cache:
  # Loaded at 0s, the pages all expire at 10s.
  ttl: 10s
  start: warm
origin:
  latency: 200ms
strategies:
  - naive
  - single-flight
  - refresh-ahead
