defaults: {repeats: 3}
sweeps:
  levels:
    workload: deflate
    params: {gpus: 0, size: 256KiB}
    grid: {level: [1, 9]}
  blocks:
    command: dd if=/dev/zero of=/dev/null bs={block} count=100
    params: {env.LC_ALL: C}
    grid: {block: [4096, 1048576]}
    reader: dd
