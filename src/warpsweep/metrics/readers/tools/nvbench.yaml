# NVIDIA/nvbench's --json file. A skipped state has no row.
marks: ['"nv/cold/', '"nv/batch/', '"nv/cpu_only/']
hint: "Run it with --json {run_dir}/result.json."
rows:
  each: [benchmarks, "states[?!is_skipped]"]
  axes: {benchmark: parent.name, state: name}
metrics:
  gpu_s: {key: "summaries[?tag == 'nv/cold/time/gpu/mean'].data[] | [?name == 'value'].value", unit: s}
  cpu_s:
    key: "summaries[?tag == 'nv/cold/time/cpu/mean' || tag == 'nv/cpu_only/time/cpu/mean'].data[] | [?name == 'value'].value"
    unit: s
  batch_gpu_s: {key: "summaries[?tag == 'nv/batch/time/gpu/mean'].data[] | [?name == 'value'].value", unit: s}
  items_per_s: {key: "summaries[?tag == 'nv/cold/bw/item_rate'].data[] | [?name == 'value'].value", unit: items/s}
  bytes_per_s: {key: "summaries[?tag == 'nv/cold/bw/global/bytes_per_second'].data[] | [?name == 'value'].value", unit: B/s}
  bandwidth_share: {key: "summaries[?tag == 'nv/cold/bw/global/utilization'].data[] | [?name == 'value'].value", better: higher}
failed:
  # NVBench skips a state whose code has thrown.
  - key: "benchmarks[].states[] | [?is_skipped && starts_with(skip_reason, 'Unexpected error')].join(': ', [name, skip_reason]) | [0]"
    reason: "NVBench failed in {}"
