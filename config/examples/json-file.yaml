# A program that writes its results to a JSON file. It needs no GPU.
title: Two ways to copy a buffer
sweeps:
  copy:
    question: Is one whole copy faster than copying in chunks?
    command: "{python} scripts/copy_table.py --kind {kind} --json {run_dir}/out.json"
    grid: {kind: [chunks, whole]}
    labels: {size: buffer size, kind=chunks: copying in chunks, kind=whole: one whole copy}
    baseline: {kind: chunks}
    repeats: 6
    rows: {file: "{run_dir}/out.json", each: benchmarks, axes: {size: params.size}}
    metrics:
      time_s: {key: times, take: median, unit: s, label: copy time}
      total_s: {file: "{run_dir}/out.json", key: total_s, unit: s, label: total time}
