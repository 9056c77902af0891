# The halo study and the segment-length study, on your own code.
#
# NOT RUN: warpsweep's tests only plan this file. Neither program comes with warpsweep, so change the paths, the
# arguments and the patterns to suit yours.

title: Halo exchanges and segment lengths
defaults: {repeats: 6, warmup: 1, timeout: 30m}

sweeps:
  # A Julia model on 4 ranks with a GPU each. It prints a line such as "seconds per step: 0.42".
  julia-halo:
    question: How much does a wide halo save?
    setup: [module load julia cuda openmpi]
    # Once, or the ranks would all compile the packages at the same time.
    build: julia --project=model -e "using Pkg; Pkg.instantiate(); Pkg.precompile()"
    command: "julia --project=model model/run.jl --steps 100 --exchange-every {exchange_every}"
    depends: [model/Manifest.toml]
    params: {ranks: 4, gpus: 4}
    grid:
      exchange_every: [1, 10, 50]
    labels: {exchange_every: substeps per exchange}
    baseline: {exchange_every: 1}
    metrics:
      step_s: {pattern: 'seconds per step: (\S+)', unit: s, better: lower, reduce: max, label: step time}
    # One trace for each rank. Wrap the steps in `CUDA.@profile external=true`, which keeps compilation out of it.
    profile:
      nsys: {trace: [cuda, nvtx, mpi], capture_range: cudaProfilerApi}

  # FBGEMM's embedding benchmark, in a version that has these two flags. The length has no effect in deterministic mode.
  fbgemm-segment-length:
    question: Does any segment length beat 1,024?
    command: >-
      python fbgemm/split_table_batched_embeddings_benchmark.py device
      --batch-size 131072 --alpha 1.15 --embedding-dim {dim}
      --no-deterministic --max-cta-segment-length {segment_length}
    params: {gpus: 1}
    grid:
      dim: [256, 512]
      segment_length: {from: 512, to: 8192, times: 2}
    labels: {dim: dimension, segment_length: segment length}
    baseline: {segment_length: 1024}
    metrics:
      backward_us: {pattern: 'Backward, .* T: (\d+)us', unit: us, better: lower, label: backward time}
    profile:
      ncu: {kernel: backward, launches: 4, where: {dim: 256}}
