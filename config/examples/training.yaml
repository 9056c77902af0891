# A training loop that prints each step's time, on one rank and on two. It needs PyTorch, and no GPU.
sweeps:
  train:
    command: "{python} scripts/train.py --batch {batch}"
    launcher: torchrun
    grid: {batch: [64, 256], ranks: [1, 2]}    # On GPUs, write `gpus` for `ranks`.
    scaling: {ranks: weak}                     # Each rank has a batch of its own.
    repeats: 3
    metrics:
      step_s: {pattern: 'time (\S+)', skip: 5, take: median, unit: s}
      p99_step_s: {pattern: 'time (\S+)', skip: 5, take: p99, unit: s}
      samples_per_s: {formula: batch * ranks / step_s, unit: samples/s}
