# NVIDIA/nvbench's --json file. A skipped state has no row.
marks: ['"nv/cold/', '"nv/batch/', '"nv/cpu_only/']
hint: "Run it with --json {run_dir}/result.json."
rows:
  each: [benchmarks, "states[?!is_skipped]"]
  axes: {benchmark: parent.name, state: name}
metrics:
  gpu_s: {key: "summaries[?tag == 'nv/cold/time/gpu/mean'].data[] | [?name == 'value'].value", unit: s, label: GPU time}
  cpu_s:
    key: "summaries[?tag == 'nv/cold/time/cpu/mean' || tag == 'nv/cpu_only/time/cpu/mean'].data[] | [?name == 'value'].value"
    unit: s
    label: CPU time
  batch_gpu_s: {key: "summaries[?tag == 'nv/batch/time/gpu/mean'].data[] | [?name == 'value'].value", unit: s, label: batched GPU time}
  items_per_s: {key: "summaries[?tag == 'nv/cold/bw/item_rate'].data[] | [?name == 'value'].value", unit: items/s, label: item rate}
  bytes_per_s: {key: "summaries[?tag == 'nv/cold/bw/global/bytes_per_second'].data[] | [?name == 'value'].value", unit: B/s, label: bandwidth}
  bandwidth_share: {key: "summaries[?tag == 'nv/cold/bw/global/utilization'].data[] | [?name == 'value'].value", better: higher, label: share of peak bandwidth}
labels: {benchmark: benchmark, state: state}
failed:
  # NVBench skips a state whose code has thrown.
  - key: "benchmarks[].states[] | [?is_skipped && starts_with(skip_reason, 'Unexpected error')].join(': ', [name, skip_reason]) | [0]"
    reason: "NVBench failed in {}"
