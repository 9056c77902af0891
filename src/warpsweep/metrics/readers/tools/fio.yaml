# fio, as text or with --output-format=json. Only the JSON gives the latencies.
marks: ['"fio version"', "(groupid="]
rows:
  - each:
      - jobs || client_stats
      - "[{op: 'read', io: read}, {op: 'write', io: write}, {op: 'trim', io: trim}, {op: 'mixed', io: mixed}][?io.io_bytes > `0`]"
    axes: {job: parent.jobname, group: parent.groupid, op: op}
  - pattern: |
      (?x) ^ [ ]+ (?P<op>read|write|trim|mixed): [ ] IOPS=(?P<iops>[^\s,]+), [ ] BW=(?P<kib_per_s>\S+)
      (?<= ^ (?P<job>\S.*): [ ] \(groupid=(?P<group>\d+), .* \n (?: [ ] .* \n )* .* )
    axes: [job, group, op]
# Without group_reporting, each of a job's `numjobs` copies has an entry of its own.
keeps_samples: false
metrics:
  kib_per_s: {key: io.bw, unit: KiB/s, take: sum, label: bandwidth}
  iops: {key: io.iops, unit: IOPS, take: sum, label: I/O rate}
  # Version 2 gives microseconds, under names without `_ns`.
  latency_ns: {key: io.lat_ns.mean || io.lat.mean, unit: ns, take: mean, printed_in: {us: '"clat" ?:'}, label: mean latency}
  p99_latency_ns:
    key: (io.clat_ns.percentile || io.lat_ns.percentile || io.clat.percentile)."99.000000"
    unit: ns
    take: max
    printed_in: {us: '"clat" ?:'}
    label: p99 latency
labels: {job: job, group: group, op: operation}
failed:
  - {key: "(jobs || client_stats)[?error != `0`].join(': error ', [jobname, to_string(error)]) | [0]", reason: "fio's job {}."}
  - {pattern: '^\S.*: \(groupid=.*\): err= *[1-9].*', reason: "fio's job failed: {}"}
  - {missing: '^Run status group', reason: The output of fio is cut short.}
  - pattern: '^Run status group 0(?s:.*?)^Run status group 0'
    reason: The output holds several reports, whose jobs cannot be told apart. Run fio once, without --status-interval.
