# Your own programs: the two in scripts/.
#   snakemake --profile slurm --configfile config/examples/scripts.yaml

title: SAXPY and FFT
defaults: {repeats: 6, timeout: 5m}

sweeps:
  # Compiled once, on the node. It prints its result, and a pattern reads it.
  saxpy-block-size:
    question: Which block size gives SAXPY the most bandwidth?
    build: {command: "nvcc -O3 -arch=native -o {build_dir}/saxpy scripts/saxpy.cu", sources: [scripts/saxpy.cu]}
    command: "{build_dir}/saxpy --size {size} --block {block}"
    params: {gpus: 1}
    grid: {size: [1e6, 1e8], block: [64, 256, 1024]}
    labels: {size: elements, block: block size}
    metrics:
      bandwidth: {pattern: 'bw=(\S+)', unit: GB/s, better: higher, label: bandwidth}
    profile: [nsys]

  # It appends its metrics to $WARPSWEEP_METRICS.
  fft-size:
    question: What does double precision cost an FFT?
    command: "python scripts/fft.py --size {size} --precision {precision}"
    params: {gpus: 1}
    grid:
      size: {from: 256, to: 4096, times: 4}
      precision: [single, double]
    metric: fft_s
    labels: {fft_s: FFT time, size: size, precision=single: single precision, precision=double: double precision}
