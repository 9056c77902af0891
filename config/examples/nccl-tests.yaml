# All-reduce bandwidth for each message size, within a node and between nodes.
#
title: All-reduce bandwidth

# NOT RUN: warpsweep's tests only plan this file. Build nccl-tests with MPI=1, and put its build folder on PATH.
sweeps:
  allreduce:
    question: What bandwidth does each message size reach, within a node and between nodes?
    command: all_reduce_perf -b 1K -e 1G -f 4 -g {gpus}
    reader: nccl-tests
    grid: {gpus: [2, 4], nodes: [1, 2], ranks: [1, 2]}
    zip: [nodes, ranks]    # One rank on each node drives all of its GPUs.
    repeats: 6
    x: size
    overrides:
      - where: {size: 1073741824}
        expect: {busbw: {min: 20 GB/s}}
