# The search on real UniProt proteins: 500 queries, cycled, against 20,000 targets. About 3 GPU-minutes on an H200.
# The two files are MMseqs2's example data. On Debian or Ubuntu, without root:
#   apt-get download mmseqs2-examples && dpkg -x mmseqs2-examples_*.deb unpacked
#   mkdir -p data && cp unpacked/usr/share/doc/mmseqs2/example-data/*.fasta.gz data
#   snakemake --profile slurm --configfile config/examples/real-proteins.yaml

title: Searching UniProt proteins
defaults: {repeats: 6, warmup: 1, timeout: 15m}

sweeps:
  query-scaling:
    question: How does the search scale with the number of queries?
    workload: search
    params: &proteins {query: data/QUERY.fasta.gz, target: data/DB.fasta.gz}
    grid:
      queries: [100, 1k, 10k, 100k]
    profile: [nsys]
    overrides: [{where: {queries: 100k}, repeats: 1, warmup: 0, profile: []}]

  page-cache:
    question: What does a cold page cache add to start-up?
    workload: search
    params: {<<: *proteins, queries: 100}
    grid:
      cache: [cold, warm]
    metric: startup_s
