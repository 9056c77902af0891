# gdsio, of GPUDirect Storage. With -V it writes and then reads, which gives two rows.
marks: ["XferType:"]
rows:
  pattern: |
    (?x) IoType: \s+ (?P<io>\w+) \s+ XferType: \s+ (?P<transfer>\w+) \s [^\n]*? \s*
    (?: IOSize: [^\n]*? \s* )? Throughput: \s+ (?P<gib_per_s>\S+) \s \w+/sec, \s+ Avg_Latency: \s+ (?P<latency_us>\S+) \s usecs
    \s+ ops: \s+ (?P<ops>\d+) \s+ total_time \s+ (?P<total_s>\S+) \s u?secs
  axes: [io, transfer]
metrics:
  gib_per_s: {unit: GiB/s, label: bandwidth}
  latency_us: {unit: us, label: mean latency}
  iops: {formula: ops / total_s, unit: IOPS, label: I/O rate}
  total_s: {unit: s, label: total time}
labels: {ops: operations, io: I/O type, transfer: transfer type}
invalid:
  - {pattern: '(?i)^.*(?:verif\w+ fail|data mismatch).*', reason: "gdsio read wrong data: {}"}
failed:
  - {pattern: '(?i)^.*(?:io failed|cuFile\w* (?:error|failed)|register (?:error|failed)).*', reason: "gdsio failed: {}"}
  - {pattern: ' ops: 0 ', reason: gdsio completed no operation.}
