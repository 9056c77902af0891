# The seaice workload on one rank and on four.
#   snakemake --profile slurm --configfile config/examples/seaice-study.yaml
#
# Cost: 48 runs, of which 6 are traced. It needs an MPI library, the mpi extra and nsys.

title: Halo exchanges in a sea-ice model

# The check run before each point compiles the kernels, so there is no warm-up.
defaults: {repeats: 6, warmup: 0, timeout: 5m}

sweeps:
  halo:
    question: What does exchanging halos in every substep cost, and how much does a wide halo save?
    workload: seaice
    params: {size: 1024, steps: 3}
    grid:
      # The ranks share one GPU. For a GPU each, add `gpus: [1, 4]` here, and `zip: [ranks, gpus]` below.
      ranks: [1, 4]
      exchange_every: [1, 10, 50]
    baseline: {exchange_every: 1}
    # One trace for each rank, with its MPI calls.
    profile: [nsys]
