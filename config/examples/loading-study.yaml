# Which way of loading safetensors is fastest here, cold and warm, and does GPUDirect Storage work?
#
# Cost: about 270 loads of 8 GiB, of which 40% come from the disk. The generated file stays under results/.
# For a real model, set `file` to a .safetensors file, a folder of shards, or their index.
# The other projects' loaders are skipped unless warpsweep's `loaders` extra is installed.

title: Loading model weights
defaults: {repeats: 6, warmup: 1, timeout: 20m}

sweeps:
  # An axis multiplies only the loaders that have that parameter.
  loaders:
    question: Which way of loading safetensors is fastest here, cold and warm?
    workload: load
    params: {size: 8GiB, cpus: 16}
    grid:
      loader: [mmap, pread, prefetch, instanttensor, fastsafetensors, runai, pinned, kvikio]
      gds_compat: [ON, AUTO, OFF]
      cache: [warm, cold]
      direct: [false, true]
    # Direct reads pass the cache by, so a warm one makes no difference to them.
    exclude: [{cache: warm, direct: true}]
    baseline: {loader: mmap}

  kvikio-threads:
    question: Do other settings beat kvikio's defaults here?
    workload: load
    params: {size: 8GiB, cpus: 16, loader: kvikio, cache: warm}
    grid:
      threads: [4, 8, 16]
      task_size: [2MiB, 4MiB, 8MiB]
    baseline: {threads: 16, task_size: 4MiB}
