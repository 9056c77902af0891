# The OSU micro-benchmarks: latency, bandwidth, message rate, and blocking and non-blocking collectives.
marks: ["# OSU "]
rows:
  header: '^[# ]*(?:Size|Avg Latency|Overall\()'
  axes: {size: Size}
metrics:
  latency_us: {key: Avg Latency || Latency || Overall, unit: us, label: latency}
  mb_per_s: {key: Bandwidth || Bi-Bandwidth || MB/s, unit: MB/s, label: bandwidth}
  messages_per_s: {key: Messages/s, unit: messages/s, label: message rate}
  min_latency_us: {key: Min Latency, unit: us, label: lowest latency}
  max_latency_us: {key: Max Latency, unit: us, label: highest latency}
  p50_latency_us: {key: P50 Tail Lat, unit: us, label: p50 latency}
  p90_latency_us: {key: P90 Tail Lat, unit: us, label: p90 latency}
  p95_latency_us: {key: P95 Tail Lat, unit: us, label: p95 latency}
  p99_latency_us: {key: P99 Tail Lat, unit: us, label: p99 latency}
  compute_us: {key: Compute, unit: us, label: compute time}
  communication_us: {key: Pure Comm., unit: us, label: communication time}
  overlap_pct: {key: Overlap(%), unit: "%", better: higher, label: overlap}
labels: {size: message size}
size_axes: [size]
invalid:
  - {pattern: '^ *\d.* Fail\b|DATA VALIDATION ERROR.*', reason: "OSU's validation failed: {}"}
failed:
  - pattern: '\*\*\* Process received signal|MPI_ABORT was invoked|BAD TERMINATION'
    reason: "The benchmark did not finish: {}."
  - {pattern: '^ *\d[\d. ]*\Z', reason: "The output is cut short, in the line '{}'."}
