"""A process pays seconds for torch and CUDA, so each test takes many cases, and shows all that went wrong."""

import traceback

import pytest

pytestmark = pytest.mark.gpu
FLOATS = ["fp64", "fp32", "tf32", "fp16", "bf16"]
SINCE = {"tf32": (8, 0), "bf16": (8, 0), "fp8": (8, 9), "int8": (7, 5)}
SIZE = 2**26 + 24


@pytest.fixture
def expect(run, torch):
    """Runs a case, and adds to `problems` unless it has this status and `holds`."""
    problems = []

    def expect(status, name, holds=lambda result: True, **params):
        if torch.cuda.get_device_capability() < SINCE.get(params.get("precision"), (0, 0)):
            status, holds = "skipped", lambda result: "compute capability" in result.reason
        try:
            result = run(name, **{"gpus": 1} | params)
            print(name, params, result)
            if result.status != status or not holds(result):
                problems.append(f"{name} {params} should be {status}, and pass its test: {result}")
        except Exception:  # noqa: BLE001
            problems.append(f"{name} {params}: {traceback.format_exc()}")

    expect.problems = problems
    return expect


def assert_all_held(expect):
    assert not expect.problems, "\n\n".join(expect.problems)


def test_matmul_and_burn(expect, torch, spoil):
    for precision in [*FLOATS, "fp8", "int8"]:
        # A product that is not waited for would seem faster than any GPU.
        expect("ok", "matmul", lambda got: got.metrics["tflops"] < 20_000, precision=precision, size=4096, batch=2)
        expect("ok", "burn", lambda got: got.metrics["errors"] == 0, precision=precision, size=1024, duration="100ms")
    for precision in ("fp8", "int8", "bf16"):
        expect("ok", "matmul", lambda got: "L2 cache" in got.notes, precision=precision, size=48)
    expect("skipped", "matmul", lambda got: "of memory" in got.reason, size=10**6)
    spoil(torch, "mm", lambda result: result[500, 500].add_(64), only_call=2)
    expect("invalid", "burn", lambda got: got.reason.startswith("1 of "), precision="fp16", size=1024, duration="100ms")
    spoil(torch, "mm", lambda result: setattr(torch.backends.cuda.matmul, "allow_tf32", True))
    if torch.cuda.get_device_capability() >= SINCE["tf32"]:
        expect("invalid", "matmul", lambda got: "not fp32" in got.reason, precision="fp32", size=1024)
    assert_all_held(expect)


def test_conv2d(expect):
    for precision in FLOATS:
        expect("ok", "conv2d", lambda got: "cuDNN" in got.notes, precision=precision, size=64, channels=128, batch=8)
    assert_all_held(expect)


def test_attention(expect, torch):
    if torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("needs a GPU with every backend")
    shape = {"size": 1024, "heads": 4, "batch": 2}
    for backend in ("cudnn", "flash", "efficient", "math"):
        with torch.autograd.profiler.profile() as profile:
            expect("ok", "attention", backend=backend, causal=True, iterations=2, **shape)
        called = {event.name for event in profile.function_events if event.name.startswith("aten::_scaled_dot_product")}
        if not called or not all(backend in name for name in called):
            expect.problems.append(f"{backend} called {called}")
    for precision, taken in (("fp64", "math"), ("fp32", "efficient"), ("tf32", "math"), ("fp16", "cudnn")):
        label = f"backend: {taken}"
        expect("ok", "attention", lambda got, label=label: label in got.verdicts, precision=precision, **shape)
    expect("ok", "attention", backend="math", precision="fp16", **shape)
    expect("skipped", "attention", lambda got: "dtype" in got.reason, backend="flash", precision="fp32", **shape)
    assert_all_held(expect)


def test_bandwidth_and_memtest(expect, torch, spoil):
    def is_of_memory(got):
        return got.metrics["fits_in_cache"] == 0 and got.metrics["gb_per_s"] < 50_000

    for operation in ("copy", "scale", "add", "triad"):
        expect("ok", "bandwidth", is_of_memory, operation=operation, size=4 * SIZE)
    expect("ok", "bandwidth", lambda got: got.metrics["fits_in_cache"] == 1, size=2**16)
    for operation in ("host_to_device", "device_to_host"):
        for pinned in (True, False):
            evidence = {f"pinned: {str(pinned).lower()}": "verified"}
            params = {"operation": operation, "pinned": pinned, "size": SIZE}
            expect("ok", "bandwidth", lambda got, evidence=evidence: got.verdicts == evidence, **params)
    with_two = "ok" if torch.cuda.device_count() > 1 else "skipped"
    expect(with_two, "bandwidth", operation="between_devices", gpus=2, size=SIZE)
    expect("ok", "memtest", lambda got: got.metrics["tested_bytes"] == SIZE, size=SIZE)
    expect("skipped", "memtest", lambda got: "of memory" in got.reason, size=2**45)
    spoil(torch.Tensor, "copy_", lambda result: result[-1].add_(1))
    expect("invalid", "memtest", lambda got: "'zeros'" in got.reason, size=SIZE)
    expect("invalid", "bandwidth", operation="host_to_device", size=SIZE)
    assert_all_held(expect)


def test_memtest_fills_its_budget_in_a_sweep(study):
    study.configure("sweeps: {s: {workload: memtest, params: {gpu_memory: 2GiB}, repeats: 1, warmup: 0}}").measure()
    (record,) = study.records()
    assert 1.4 * 2**30 < record["metrics"]["tested_bytes"]["value"] < 2 * 2**30, record
    assert {evidence["label"]: evidence["verdict"] for evidence in record["evidence"]}[
        "gpu_memory: 2 GiB"
    ] == "verified", record
