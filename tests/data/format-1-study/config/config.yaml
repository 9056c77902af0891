defaults: {repeats: 2, warmup: 0}
sweeps:
  sound:
    command: sh bench.sh {n}
    grid: {n: [1, 2]}
    metrics:
      bw: {pattern: 'bw=(\S+)', unit: GB/s}
  part-of-a-number:
    command: echo 1.25e+03 GB/s
    metrics:
      bw: {pattern: '([\d.]+) GB/s', unit: GB/s}
  other-unit:
    command: echo took 250 ms
    metrics:
      time_s: {pattern: 'took (\S+)', unit: s}
  ends-in-nan:
    command: printf 'loss 0.5\nloss nan\n'
    metrics:
      loss: {pattern: 'loss ([\d.]+)'}
