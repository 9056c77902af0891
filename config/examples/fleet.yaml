# Is every GPU sound, and as fast as its peers? docs/reference/fleet.md explains the workloads.
#   snakemake --profile slurm --configfile config/examples/fleet.yaml
#
# Cost, for each GPU: one short run of each point for each repeat, and once a minute of load and a memory test.
# With one repeat, an H100 takes 2 minutes.

title: Acceptance test of the GPUs

# Each run warms itself up. `repeats: 1` gives a quick look, without intervals.
defaults: {repeats: 6, warmup: 0, timeout: 10m}

# Adds throughput for each unit of cost to the report. Give words of each model's name, and your own prices.
# prices: {h100: 25000, h200: 31000}

sweeps:
  transfers:
    question: How fast are copies to, from and between GPUs?
    workload: bandwidth
    # All sweeps share these, and so measure each GPU of one node.
    params: &each_gpu
      gpu_index: all
      # node: all    # Each node of the partition. Or some of them: "gpu[01-16]"
    grid:
      operation: [host_to_device, device_to_host]
      pinned: [true, false]
      size: [1MiB, 32MiB, 1GiB]
    # Skipped on a node with one GPU.
    include: [{operation: between_devices, gpus: 2, pinned: true, size: 1GiB}]

  stream:
    question: How fast is each GPU's memory?
    workload: bandwidth
    params: *each_gpu
    grid:
      operation: [copy, scale, add, triad]
      size: [8MiB, 2GiB]

  matmul:
    question: How fast are matrix products in each precision?
    workload: matmul
    params: *each_gpu
    grid:
      precision: [fp64, fp32, tf32, fp16, bf16, fp8, int8]
      size: [4096, 8192]
    # An acceptance test: the run exits 1 if a GPU falls short of your limit, or its node is down.
    # overrides: [{where: {precision: bf16, size: 8192}, expect: {tflops: {min: 600}}}]

  matmul-batches:
    question: Do small products gain from batching?
    workload: matmul
    params: {<<: *each_gpu, size: 1024}
    grid:
      batch: [1, 8, 64]

  conv2d:
    question: How fast are convolutions?
    workload: conv2d
    params: {<<: *each_gpu, size: 128}
    grid:
      precision: [fp32, tf32, bf16]
      batch: [1, 16]

  attention:
    question: How fast is attention?
    workload: attention
    params: *each_gpu
    grid:
      precision: [fp16, bf16]
      size: [2048, 8192]

  burn:
    question: How fast is each GPU under a sustained load?
    workload: burn
    params: {<<: *each_gpu, duration: 60s}
    repeats: 1

  memtest:
    question: Is each GPU's memory sound?
    workload: memtest
    params: *each_gpu
    repeats: 1

  # These three need your site's own builds. Name them, and remove `enabled`.
  hpl:
    question: What does each GPU reach in HPL?
    enabled: false
    workload: hpl
    # The matrix takes 8 x problem_size^2 bytes, here 63 GiB.
    params: {<<: *each_gpu, binary: xhpl, problem_size: 92160, block_size: 1024}
    repeats: 3

  hpcg:
    question: What does each GPU reach in HPCG?
    enabled: false
    workload: hpcg
    params: {<<: *each_gpu, binary: xhpcg, local_grid: 256, duration: 60s}
    repeats: 3

  mlperf:
    question: What does each GPU reach in MLPerf inference?
    enabled: false
    workload: mlperf
    params:
      <<: *each_gpu
      command: "{python} harness.py --scenario {scenario} --user_conf {user_conf} --output {run_dir}"
    grid:
      scenario: [Offline, Server]
    repeats: 1
    timeout: 1h
