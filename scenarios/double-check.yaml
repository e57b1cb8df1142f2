name: double-check
description: A lock without a second look turns a herd into a queue.
duration: 7s
keys: 1
traffic:
  - {shape: burst, at: 1s, size: 100}
cache:
  start: cold
origin:
  latency: 50ms
strategies:
  - naive            # 100 calls at once
  - lock-no-recheck  # still 100 calls, one after another: the last reader waits 5s
  - lock             # looks in the cache again once it holds the lock: 1 call
