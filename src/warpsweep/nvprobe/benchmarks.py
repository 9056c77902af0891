"""Each of nvprobe's benchmarks as sweeps, from its `params` and the file's top level. The defaults are nvprobe's."""

import shlex
from collections.abc import Callable

from warpsweep import templates
from warpsweep.errors import suggest
from warpsweep.nvprobe.keys import Keys
from warpsweep.nvprobe.sweeps import Draft, Text

# The shapes that nvprobe's kernels have.
_KERNELS: dict[str, dict[str, object]] = {"matmul": {}, "conv2d": {"channels": 64}, "attention": {"heads": 1}}
_HPL_BLOCK_SIZE = 1024
_DOUBLE_BYTES = 8
_BURN_START_UP_S = 300
_MLPERF_FLAGS = {"model": "resnet50", "implementation": "reference", "framework": "onnxruntime", "category": "edge"}
_MLPERF_VARIATIONS = {"find_performance": ",_find-performance", "full": ",_find-performance,_full"}
_MEANING_OFFLINE = ("inference", "perf", "default")


def _in_mebibytes(counts: list[int]) -> list[str]:
    return [f"{count}MiB" for count in counts]


def _bandwidth(params: Keys, _top: Keys) -> list[Draft]:
    grid: dict[str, list[object]] = {"operation": ["host_to_device", "device_to_host", "copy"], "pinned": [False, True]}
    sweep = Draft("bandwidth", "bandwidth", grid=grid)
    sweep.vary("size", _in_mebibytes(params.counts("sizes_mb", 1, 4, 16, 64, 256, 1024)), params, "sizes_mb")
    sweep.fix("iterations", params.count("iterations", 100), params, "iterations")
    return [sweep]


def _stream(params: Keys, _top: Keys) -> list[Draft]:
    sweep = Draft("stream", "bandwidth", grid={"operation": ["copy", "scale", "add", "triad"]})
    sizes = [f"{count * _DOUBLE_BYTES}B" for count in params.counts("sizes", 10**7, 10**8)]
    sweep.vary("size", sizes, params, "sizes")
    sweep.fix("iterations", params.count("iterations", 20), params, "iterations")
    params.remark("sizes", "the arrays hold that many doubles, whatever 'precisions' says.")
    return [sweep]


def _custom(params: Keys, top: Keys) -> list[Draft]:
    sizes, iterations = params.counts("matrix_sizes", 1024), params.count("iterations", 50)
    kernels = dict.fromkeys(kernel.lower() for kernel in params.texts("kernels", "matmul"))
    sweeps = [Draft(kernel, kernel, dict(_KERNELS[kernel])) for kernel in kernels if kernel in _KERNELS]
    for kernel in kernels.keys() - _KERNELS:
        why = "matmul uses the vendor's kernels only." if kernel == "tiled_matmul" else suggest(kernel, _KERNELS)
        params.remark("kernels", f"there is no workload '{kernel}'. {why}")
    if not sweeps:
        params.remark("kernels", "no kernel is left, so 'matrix_sizes' and 'iterations' are left out too.")
    for sweep in sweeps:
        precisions = (name.lower() for name in top.texts("precisions", "fp32", "fp16", "int8"))
        sweep.vary("precision", precisions, top, "precisions")
        sweep.vary("batch", top.counts("batch_sizes", 1, 32, 64, 128), top, "batch_sizes")
        sweep.vary("size", sizes, params, "matrix_sizes")
        sweep.fix("iterations", iterations, params, "iterations")
    return sweeps


def _memtest(params: Keys, _top: Keys) -> list[Draft]:
    sweep = Draft("memtest", "memtest")
    sweep.vary("size", _in_mebibytes(params.counts("sizes_mb", 1024)), params, "sizes_mb")
    return [sweep]


def _burn(params: Keys, _top: Keys) -> list[Draft]:
    sweep, seconds = Draft("burn", "burn", {"precision": "fp32"}), params.count("duration_sec", 30)
    sweep.fix("size", params.count("matrix_size", 8192), params, "matrix_size")
    sweep.fix("duration", f"{seconds}s", params, "duration_sec")
    if "duration" in sweep.params:
        sweep.timeout = f"{seconds + _BURN_START_UP_S}s"
    return [sweep]


def _hpl(params: Keys, _top: Keys) -> list[Draft]:
    sweep = Draft("hpl", "hpl", {"block_size": _HPL_BLOCK_SIZE})
    sweep.fix("binary", Text(params.text("binary", "xhpl")), params, "binary")
    if sizes := params.counts("problem_sizes"):
        sweep.vary("problem_size", sizes, params, "problem_sizes")
    else:
        params.remark("problem_sizes", "no size is taken from the GPU's memory. Set 'problem_size' for a rating.")
    return [sweep]


def _hpcg(params: Keys, _top: Keys) -> list[Draft]:
    sweep = Draft("hpcg", "hpcg")
    sweep.fix("binary", Text(params.text("binary", "xhpcg")), params, "binary")
    sweep.vary("local_grid", params.counts("grid_sizes", 128), params, "grid_sizes")
    return [sweep]


def _mlperf(params: Keys, _top: Keys) -> list[Draft]:
    sweep, mode = Draft("mlperf", "mlperf"), params.text("mode", "test")
    scenario = params.text("scenario", "Offline").strip()
    sweep.vary("scenario", ["Offline" if scenario.lower() in _MEANING_OFFLINE else scenario], params, "scenario")
    flags = {name: params.text(name, default) for name, default in _MLPERF_FLAGS.items()} | {
        "execution_mode": mode,
        "device": "cuda",
        "test_query_count": str(params.count("test_query_count", 100)),
        "batch_size": params.text("batch_size"),
    }
    argv = ["mlcr", f"run-mlperf,inference{_MLPERF_VARIATIONS.get(mode, '')}", "--quiet"]
    argv += [f"--{name}={value}" for name, value in flags.items() if value]
    sweep.params["command"] = Text(f"{templates.escape(shlex.join(argv))} --scenario={{scenario}}")
    params.remark(
        "model",
        "mlcr is started as nvprobe starts it, but nothing is installed for it. "
        "It must print LoadGen's summary, or leave it below {run_dir}.",
    )
    return [sweep]


BENCHMARKS: dict[str, Callable[[Keys, Keys], list[Draft]]] = {
    "bandwidth": _bandwidth,
    "stream": _stream,
    "custom": _custom,
    "memtest": _memtest,
    "burn": _burn,
    "hpl": _hpl,
    "hpcg": _hpcg,
    "mlperf": _mlperf,
}
