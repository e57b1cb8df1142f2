name: daily-deals
description: 10,000 readers at noon swamp the origin, and the key is never refilled.
duration: 20s
keys: 1
traffic:
  - {name: morning, shape: steady, rate: 20, until: 5s}
  # Noon is at 5s.
  - {name: noon, shape: burst, at: 5s, size: 10000}
  - {name: afternoon, shape: steady, rate: 500, from: 5s}
cache:
  ttl: 24h
origin:
  # One call takes 200ms. 10,000 that share 16 cores would take two minutes, so
  # all are abandoned, and each reader who comes later misses too.
  latency: 200ms
  cores: 16
  timeout: 2s
events:
  # Yesterday's deals run out.
  - {at: 5s, do: expire}
strategies:
  - naive
  - single-flight           # 1 call, and everyone waits 200ms for it
  - stale-while-revalidate  # 1 call, and the noon crowd sees yesterday's deals
