# An embedding's backward pass splits one row's long run over blocks (CTAs).
#
# Cost: 10 points, each with a check, a warm-up and 7 short runs, on one GPU with 2 GiB free. On an H200 that is a minute.
# The report has each length's ratio to 1,024, with its interval and a verdict.
# docs/reference/workloads.md explains the workload.

title: Segment lengths in an embedding's backward pass
defaults: {repeats: 7, warmup: 1, timeout: 10m}

sweeps:
  cta-tuning:
    question: Does any segment length beat 1,024?
    workload: embedding
    params: {tables: 8, rows: 100k, batch: 16384, bag: 20, alpha: 1.15}
    grid:
      dim: [256, 512]
      segment_length: {from: 512, to: 8192, times: 2}
    baseline: {segment_length: 1024}
