# Three searches. docs/reference/tuning.md explains them, and each leaves its answer in results/sweeps/<name>/best.tsv.
#   warpsweep run config/examples/tuning.yaml

title: Three searches
sweeps:
  # 40 of 456 settings are screened. Some need more shared memory than the GPU has, which is no failure.
  triton-matmul:
    question: Which tiling makes the Triton matrix product fastest?
    command: "{python} scripts/triton_matmul.py {n} {bm} {bn} {bk} {warps} {stages}"
    preload: [torch, triton]
    params: {gpus: 1, n: 4096}
    grid:
      bm: [32, 64, 128, 256]
      bn: [32, 64, 128, 256]
      bk: [32, 64, 128]
      warps: [2, 4, 8]
      stages: [2, 3, 4, 5]
    constraints: [bm * bn <= 4096 * warps]
    infeasible: OutOfResources
    metrics:
      ms: {pattern: 'ms=(\S+)', unit: ms, label: kernel time}
      checksum: {pattern: 'sum=(\S+)', agree: 1e-3}
    repeats: 6
    tune: {budget: 40, confirm: 3}

  # Each dim gets its own winner, and its gain over the usual 1,024.
  segment-length:
    question: Which segment length is best for each dimension?
    workload: embedding
    params: {tables: 8, rows: 100k, batch: 16384, bag: 20, alpha: 1.15}
    grid:
      dim: [256, 512]
      segment_length: {from: 256, to: 16384, step: 256}
    baseline: {segment_length: 1024}
    tune: {over: [segment_length], budget: 15, confirm: 3}

  # The server starts once for each batch size. It needs no GPU.
  latency-limit:
    question: How many clients can each batch size serve within 100 ms?
    service:
      command: "{python} scripts/toy_server.py serve {service_port} {batch}"
      ready: listening
      restart_on: [batch]
    command: "{python} scripts/toy_server.py load {service_port} {concurrency}"
    params: {gpus: 0}
    grid:
      batch: [8, 32]
      concurrency: {from: 1, to: 256, step: 1}
    metrics:
      requests_per_s: {pattern: 'rate=(\S+)', unit: 1/s, better: higher, label: throughput}
      p99_ms: {pattern: 'p99=(\S+)', unit: ms, label: p99 latency}
    labels: {batch: batch size, concurrency: clients}
    subject_to: {p99_ms: {max: 100}}
    tune: {largest: concurrency}
