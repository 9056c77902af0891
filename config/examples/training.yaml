# A training loop that prints each step's time, on one rank and on two. It needs PyTorch, and no GPU.
title: Training steps
sweeps:
  train:
    question: How does the step time change with the batch size, and with a second rank?
    command: "{python} scripts/train.py --batch {batch}"
    launcher: torchrun
    grid: {batch: [64, 256], ranks: [1, 2]}    # On GPUs, write `gpus` for `ranks`.
    scaling: {ranks: weak}                     # Each rank has a batch of its own.
    labels: {batch: batch size}
    repeats: 3
    metrics:
      step_s: {pattern: 'time (\S+)', skip: 5, take: median, unit: s, label: step time}
      p99_step_s: {pattern: 'time (\S+)', skip: 5, take: p99, unit: s, label: p99 step time}
      samples_per_s: {formula: batch * ranks / step_s, unit: samples/s, label: throughput}
