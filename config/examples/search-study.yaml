# What a protein search costs: start-up, JIT, a server, MPS, MIG, streaming and more GPUs, for the built-in engine and
# for MMseqs2. The built-in engine takes 8 minutes on one H200.
# What the cluster lacks is skipped: GPUs, MIG, or mmseqs on PATH.
# The two files are MMseqs2's example data: 500 queries and 20,000 targets from UniProt. On Debian or Ubuntu:
#   apt-get download mmseqs2-examples && dpkg -x mmseqs2-examples_*.deb unpacked
#   mkdir -p data && cp unpacked/usr/share/doc/mmseqs2/example-data/*.fasta.gz data
#   snakemake --profile slurm --configfile config/examples/search-study.yaml
# For ColabFold's databases: engine: mmseqs, target: /path/to/uniref30_2302_db, and no `targets`.

title: What a protein search costs

# setup: [module load mmseqs2]
# Each point's check comes before its first run, so a warm-up adds little.
defaults: {repeats: 6, warmup: 0, timeout: 15m}

sweeps:
  crossover:
    question: Where does start-up stop dominating?
    workload: search
    params: &proteins {query: data/QUERY.fasta.gz, target: data/DB.fasta.gz}
    grid:
      engine: [builtin, mmseqs]
      queries: [100, 1k, 5k, 20k]
    # Is the GPU idle while the host waits?
    overrides: [{where: {queries: 5k}, profile: [nsys]}]

  jit:
    question: What does compiling the kernels cost?
    workload: search
    params: {<<: *proteins, queries: 100}
    grid:
      engine: [builtin, mmseqs]
      jit: [cached, cold, forced]

  server:
    question: Does a resident server help?
    workload: search
    params: *proteins
    grid:
      engine: [builtin, mmseqs]
      server: [false, true]
      queries: [1, 500]

  mps-clients:
    question: Do several small searches at once gain from MPS?
    workload: search
    params: {<<: *proteins, queries: 500}
    grid:
      engine: [builtin, mmseqs]
      mps: [off, on]
      clients: [1, 4]
    metric: runs_per_s

  # The server keeps start-up out of it.
  slices:
    question: How much slower is a part of a GPU?
    workload: search
    params: {<<: *proteins, queries: 2k, server: true}
    grid:
      engine: [builtin, mmseqs]
      mps: [off, 50%, 25%]
      mig: [none, 3g.40gb, 1g.10gb]
    exclude: [{mps: [50%, 25%], mig: [3g.40gb, 1g.10gb]}]

  # The targets, 50 times over, take 4 times this budget.
  streaming:
    question: What does streaming the targets cost?
    workload: search
    params: {<<: *proteins, targets: 1M}
    grid:
      gpu_memory: [none, 108MiB]
      queries: [1, 10, 500]
    overrides:
      - {where: {queries: 500}, repeats: 3}
      - {where: {queries: 10, gpu_memory: 108MiB}, profile: [nsys]}

  gpus:
    question: Do more GPUs help, is each one busy, and do they raise start-up?
    workload: search
    params: {<<: *proteins, targets: 1M, queries: 100}
    grid:
      engine: [builtin, mmseqs]
      gpus: [1, 2, 4, 8]
