# A program that prints a table with a row for each size. It needs no GPU.
sweeps:
  copy:
    command: "{python} scripts/copy_table.py --kind {kind}"
    grid: {kind: [chunks, whole]}
    baseline: {kind: chunks}
    repeats: 6
    rows: {pattern: '^\s*(?P<size>\d+)\s+(?P<time_us>\S+)$', axes: [size]}
    metrics:
      gb_per_s: {formula: size / time_us / 1e3, unit: GB/s}
      time_us: {unit: us}
