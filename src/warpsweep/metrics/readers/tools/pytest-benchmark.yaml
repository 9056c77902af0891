# pytest-benchmark's --benchmark-json file. A failed test shows only in pytest's exit code.
marks: ['"machine_info"']
hint: "Run pytest with --benchmark-json {run_dir}/result.json."
rows:
  each: benchmarks
  axes: {name: fullname}
metrics:
  median_s: {key: stats.median, unit: s, label: median time}
  mean_s: {key: stats.mean, unit: s, label: mean time}
  min_s: {key: stats.min, unit: s, label: shortest time}
  max_s: {key: stats.max, unit: s, label: longest time}
  ops_per_s: {key: stats.ops, unit: ops/s, label: call rate}
labels: {name: test}
