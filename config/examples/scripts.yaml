# Your own programs: the two in scripts/.
#   snakemake --profile slurm --configfile config/examples/scripts.yaml

defaults: {repeats: 6, timeout: 5m}

sweeps:
  # Compiled once, on the node. It prints its result, and a pattern reads it.
  saxpy-block-size:
    build: {command: "nvcc -O3 -arch=native -o {build_dir}/saxpy scripts/saxpy.cu", sources: [scripts/saxpy.cu]}
    command: "{build_dir}/saxpy --size {size} --block {block}"
    params: {gpus: 1}
    grid: {size: [1e6, 1e8], block: [64, 256, 1024]}
    metrics:
      bandwidth: {pattern: 'bw=(\S+)', unit: GB/s, better: higher}
    profile: [nsys]

  # It appends its metrics to $WARPSWEEP_METRICS.
  fft-size:
    command: "python scripts/fft.py --size {size} --precision {precision}"
    params: {gpus: 1}
    grid:
      size: {from: 256, to: 4096, times: 4}
      precision: [single, double]
    metric: fft_s
