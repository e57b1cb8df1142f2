name: fleet
description: On 50 instances single-flight still leaks; three fixes that span the fleet.
duration: 60s
keys: 1
traffic:
  - {shape: steady, rate: 1000}
cache:
  ttl: 10s
  latency: 1ms
app:
  instances: 50
origin:
  latency: 200ms
strategies:
  - single-flight     # one call from each instance
  - distributed-lock  # one call in all; the waiters poll, which lengthens the tail
  - lease             # the same, with the cache itself choosing the caller
  - xfetch            # a few early calls, and nobody waits
