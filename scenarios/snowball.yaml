name: snowball
description: The herd slows the origin, which grows the herd; retries keep it down.
duration: 40s
keys: 1
traffic:
  - {shape: steady, rate: 500}
cache:
  ttl: 5s
origin:
  # λ×T is 100, but past 32 calls at once they all slow down. The key stays
  # empty for longer, so more readers miss.
  latency: 200ms
  cores: 32
  timeout: 900ms
strategies:
  - {use: naive, name: ample, set: {origin.cores: 0}}  # a herd of λ×T
  - {use: naive, name: slowing}                        # about three times that
  # Impatient clients call again while their first calls still run, until no
  # call beats the timeout and the origin stays down.
  - use: naive
    name: retries
    set: {client.timeout: 220ms, client.retries: 4, client.backoff: 0s}
  - single-flight
