# A program that prints a table with a row for each size. It needs no GPU.
title: Two ways to copy a buffer
sweeps:
  copy:
    question: Is one whole copy faster than copying in chunks?
    command: "{python} scripts/copy_table.py --kind {kind}"
    grid: {kind: [chunks, whole]}
    labels: {size: buffer size, kind=chunks: copying in chunks, kind=whole: one whole copy}
    baseline: {kind: chunks}
    repeats: 6
    rows: {pattern: '^\s*(?P<size>\d+)\s+(?P<time_us>\S+)$', axes: [size]}
    metrics:
      gb_per_s: {formula: size / time_us / 1e3, unit: GB/s, label: bandwidth}
      time_us: {unit: us, label: copy time}
