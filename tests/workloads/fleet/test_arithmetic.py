"""matmul, conv2d and attention on the CPU."""

import math

import pytest

FLOATS = ["fp64", "fp32", "fp16", "bf16"]
# Parameters, and the operations of one call.
SMALL = {
    "matmul": ({"size": 80, "batch": 2}, 2 * 2 * 80**3),
    "conv2d": ({"size": 7, "batch": 3, "channels": 12}, 2 * 3 * 7 * 7 * 12 * 12 * 9),
    "attention": ({"size": 40, "batch": 2, "heads": 3, "head_size": 16}, 4 * 2 * 3 * 40 * 40 * 16),
}


def function_of(torch, name):
    functional = torch.nn.functional
    attention = (functional, "scaled_dot_product_attention")
    return {"matmul": (torch, "mm"), "conv2d": (functional, "conv2d"), "attention": attention}[name]


@pytest.mark.parametrize(("name", "precision"), [*((n, p) for n in SMALL for p in FLOATS), ("matmul", "int8")])
def test_each_precision_is_checked_counted_and_labelled(run, name, precision):
    params, operations = SMALL[name]
    result = run(name, precision=precision, **params)
    assert result.verdicts.get(f"precision: {precision}") == "verified", result
    assert result.metrics["tflops"] * result.metrics["call_s"] * 1e12 == pytest.approx(operations)
    # A reference in the same precision would give no error at all.
    assert (result.metrics["relative_error"] > 0) == (precision != "int8")
    assert "on the CPU" in result.notes


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize("precision", FLOATS)
def test_a_coarser_precision_under_the_label_is_invalid(run, torch, monkeypatch, name, precision):
    def as_tf32(tensor):
        return ((tensor.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)

    def through(dtype):
        return lambda tensor: tensor.to(dtype).to(tensor.dtype)

    coarser = {"fp64": torch.float32, "fp16": torch.bfloat16, "bf16": torch.float8_e4m3fn}
    rounded = as_tf32 if precision == "fp32" else through(coarser[precision])
    owner, function = function_of(torch, name)
    real = getattr(owner, function)
    monkeypatch.setattr(owner, function, lambda *operands, **named: real(*map(rounded, operands), **named))
    result = run(name, precision=precision, **SMALL[name][0])
    assert (result.status, result.metrics) == ("invalid", {})
    assert f"not {precision}" in result.reason


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize(("where", "value"), [(-1, 1000), (1, math.nan), (1, -math.inf)])
def test_one_wrong_element_is_invalid(run, torch, spoil, name, where, value):
    spoil(*function_of(torch, name), lambda result: result[(where,) * result.dim()].fill_(value))
    assert run(name, **SMALL[name][0]).status == "invalid"


def test_int8_must_be_exact(run, torch, spoil):
    spoil(torch, "_int_mm", lambda result: result[0, 0].add_(1))
    assert run("matmul", precision="int8", size=64).status == "invalid"


@pytest.mark.parametrize(("function", "precision"), [("mm", "fp32"), ("_int_mm", "int8")])
def test_a_result_that_was_never_written_is_invalid(run, torch, monkeypatch, function, precision):
    monkeypatch.setattr(torch, function, lambda *operands, out: out)
    assert "never written" in run("matmul", precision=precision, size=32).reason


def test_fp32_under_the_label_tf32_is_skipped(torch):
    from warpsweep.sdk import SkippedError
    from warpsweep.workloads._fleet.device import Cpu
    from warpsweep.workloads._fleet.product import Product

    product = Product(Cpu(), "tf32", 64)
    product.compute()
    with pytest.raises(SkippedError, match="fp32 in place of tf32"):
        product.check()


def test_the_fp8_call_passes_its_check(torch):
    """torch can imitate it on the CPU, which no point may do."""
    from warpsweep.workloads._fleet.device import Cpu
    from warpsweep.workloads._fleet.product import Product

    product = Product(Cpu(), "fp8", 48, batch=2)
    product.compute()
    assert 1e-3 < product.check() < 3e-3


@pytest.mark.parametrize(("precision", "capability"), [("tf32", (7, 5)), ("bf16", (7, 0)), ("fp8", (8, 6))])
def test_an_older_gpu_skips_what_it_lacks(run, monkeypatch, precision, capability):
    from warpsweep.workloads._fleet import device

    gpu = device.Cpu()
    gpu.capability = capability
    monkeypatch.setattr(device, "open_device", lambda _: gpu)
    result = run("matmul", gpus=1, precision=precision)
    assert result.status == "skipped"
    assert f"{precision} needs compute capability" in result.reason


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(("asked", "taken"), [("auto", "flash"), ("flash", "flash"), ("math", "math")])
def test_attention_runs_the_backend_that_it_names(run, torch, asked, taken, causal):
    with torch.autograd.profiler.profile() as profile:
        result = run("attention", backend=asked, causal=causal, size=16, heads=1, head_size=8)
    (called,) = {event.name for event in profile.function_events if event.name.startswith("aten::_scaled_dot_product")}
    assert taken in called
    assert result.verdicts[f"backend: {taken}"] == "verified"
    pairs = 16 * 17 // 2 if causal else 16 * 16
    assert result.metrics["tflops"] * result.metrics["call_s"] * 1e12 == pytest.approx(4 * pairs * 8)


def test_a_backend_that_torch_refuses_is_not_replaced(torch):
    from warpsweep.sdk import SkippedError
    from warpsweep.workloads.attention import Params, backends

    with pytest.raises(SkippedError, match=r"The cudnn backend cannot run this point in bf16\. torch says: \w+"):
        backends.choose(Params(backend="cudnn"), torch.empty(1, 1, 16, 8))
