name: add-node
description: A fourth node joins; modulo moves 75% of the keys, and a ring 25%.
duration: 20s
# Every key is read and none expires, so each refill is a key that moved.
keys: {count: 10000, pick: uniform}
traffic:
  - {shape: steady, rate: 5000}
cache:
  ttl: 1h
  nodes: 3
origin:
  latency: 50ms
events:
  - {at: 5s, do: add-node}
strategies:
  - {use: single-flight, name: modulo, set: {cache.placement: modulo}}
  - {use: single-flight, name: ring, set: {cache.placement: ring}}
