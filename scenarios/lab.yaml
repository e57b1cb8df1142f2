name: lab
description: 100 readers at one instant, on a key that has just expired.
duration: 7s
keys: 1
traffic:
  # The trickle stops before the expiry at 5s. Only refresh-ahead uses it to
  # keep the key warm, with one early call at 4s.
  - {name: trickle, shape: steady, rate: 2, arrivals: even, until: 5s}
  - {name: burst, shape: burst, at: 6s, size: 100}
cache:
  ttl: 5s
  start: warm
origin:
  latency: 50ms
strategies:
  - naive          # 100 calls
  - single-flight  # 1 call, and 99 readers wait for it
  - refresh-ahead  # no call in the burst, and nobody waits
