# Cost: about 4 minutes through Slurm on one H100 or H200 without MIG, of which the search takes more than 2.
# Each further point that the hardware can run adds 8 runs. The others are skipped, with the reason.
# config/README.md explains every key.

title: Protein search, embeddings and model loading

# Unedited, this uses the cluster's default GPU partition. If that has several GPU types, add gpu_type to `params`.
# slurm:
#   partition: gpu
#   account: my-project
# setup: [module load cuda]

defaults: {repeats: 6, warmup: 1, timeout: 10m}

sweeps:
  query-scaling:
    question: How does the search scale with the number of queries?
    workload: search
    # Generated proteins. For real ones, add: query: data/queries.fasta, target: data/uniref.fasta.gz
    params: {targets: 5k}
    grid:
      queries: [100, 1k, 10k, 100k]
    profile: [nsys]

  gpu-count-and-mig:
    question: How does it scale over GPUs, and on a slice of one?
    workload: search
    params: {targets: 5k, queries: 1k}
    grid:
      gpus: [1, 2, 4, 8]
      mig: [none, 3g.40gb, 1g.10gb]
    exclude: [{gpus: [2, 4, 8], mig: [3g.40gb, 1g.10gb]}]

  cta-tuning:
    question: Does another way of splitting an embedding's long runs over blocks beat the default?
    workload: embedding
    params: {tables: 2}
    grid:
      segment_length: [512, 1024, 4096]
    baseline: {segment_length: 1024}

  # OFF needs GPUDirect Storage, and is skipped without it. The file is generated, and takes 2 GiB under results/.
  model-loading:
    question: How fast do weights load?
    workload: load
    params: {loader: kvikio}
    grid:
      gds_compat: [ON, AUTO, OFF]
      cache: [cold, warm]

  # Needs no GPU, so that a laptop gets a real report too.
  cpu-scaling:
    question: How does the search scale on the CPU?
    workload: search
    params: {gpus: 0, targets: 200}
    grid:
      queries: [1, 10, 100]
