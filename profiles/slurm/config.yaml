# Partition, account and the like belong under `slurm:` in config/config.yaml.
executor: slurm
# The most jobs in the queue at once.
jobs: 50
scheduler: greedy
keep-going: true
quiet: [rules, host, progress]
# Seconds that a shared file system may take to show a job's files.
latency-wait: 90
# squeue needs no accounting database. The pause between queries grows from here to three minutes, or until a job ends.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 1
slurm-pass-command-as-script: true
