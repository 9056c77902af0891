# A program that writes its results to a JSON file. It needs no GPU.
sweeps:
  copy:
    command: "{python} scripts/copy_table.py --kind {kind} --json {run_dir}/out.json"
    grid: {kind: [chunks, whole]}
    baseline: {kind: chunks}
    repeats: 6
    rows: {file: "{run_dir}/out.json", each: benchmarks, axes: {size: params.size}}
    metrics:
      time_s: {key: times, take: median, unit: s}
      total_s: {file: "{run_dir}/out.json", key: total_s, unit: s}
