# The OSU micro-benchmarks: latency, bandwidth, message rate, and blocking and non-blocking collectives.
marks: ["# OSU "]
rows:
  header: '^[# ]*(?:Size|Avg Latency|Overall\()'
  axes: {size: Size}
metrics:
  latency_us: {key: Avg Latency || Latency || Overall, unit: us}
  mb_per_s: {key: Bandwidth || Bi-Bandwidth || MB/s, unit: MB/s}
  messages_per_s: {key: Messages/s, unit: messages/s}
  min_latency_us: {key: Min Latency, unit: us}
  max_latency_us: {key: Max Latency, unit: us}
  p50_latency_us: {key: P50 Tail Lat, unit: us}
  p90_latency_us: {key: P90 Tail Lat, unit: us}
  p95_latency_us: {key: P95 Tail Lat, unit: us}
  p99_latency_us: {key: P99 Tail Lat, unit: us}
  compute_us: {key: Compute, unit: us}
  communication_us: {key: Pure Comm., unit: us}
  overlap_pct: {key: Overlap(%), unit: "%", better: higher}
invalid:
  - {pattern: '^ *\d.* Fail\b|DATA VALIDATION ERROR.*', reason: "OSU's validation failed: {}"}
failed:
  - pattern: '\*\*\* Process received signal|MPI_ABORT was invoked|BAD TERMINATION'
    reason: "The benchmark did not finish: {}."
  - {pattern: '^ *\d[\d. ]*\Z', reason: "The output is cut short, in the line '{}'."}
