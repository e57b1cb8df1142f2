name: node-restart
description: A cache node comes back empty; a cold start against a pre-warmed one.
duration: 30s
keys: {count: 20000, pick: zipf}
traffic:
  - {shape: steady, rate: 5000}
cache:
  ttl: 60s
  start: staggered
  nodes: 4
origin:
  latency: 50ms
events:
  - {at: 15s, do: restart-node}
strategies:
  # The origin gets the misses, so a small fall in the hit rate multiplies its load.
  - {use: single-flight, name: pre-warmed, set: {events: "[]"}}
  - {use: single-flight, name: one-cold-node}
  - {use: single-flight, name: cold-start, set: {events: "[]", cache.start: cold}}
