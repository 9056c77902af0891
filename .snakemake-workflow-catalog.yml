usage:
  mandatory-flags:
    desc: >-
      No flag is needed. Install the same version of warpsweep into the environment that has Snakemake. On a cluster,
      add `--profile profiles/slurm`.
    flags: ""
  software-stack-deployment:
    # The rules use Snakemake's own environment. A sweep names a conda file or an image in the config.
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
