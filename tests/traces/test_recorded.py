"""Cut-down traces that `benchmarks/causes.py record` made, against what each program measured itself.

They are from an H100. `tiny` is from an H200, where other processes disturbed some of its steps.
"""

import lzma
from pathlib import Path

import pytest

from warpsweep.analysis.findings.finding import Setting
from warpsweep.analysis.findings.traces.steps import LargestCause, of_breakdown
from warpsweep.analysis.trace_gaps import Breakdowns, gap_between
from warpsweep.metrics.files import read_file
from warpsweep.report.sentences import sentence
from warpsweep.traces.kernel_names import distinct_names, short_name

TRACES = Path(__file__).parents[1] / "data" / "traces"


@pytest.fixture
def recorded(tmp_path):
    def read(name):
        (tmp_path / name).write_bytes(lzma.decompress((TRACES / f"{name}.xz").read_bytes()))
        return read_file(tmp_path / name)

    return read


@pytest.mark.parametrize(
    ("name", "part", "own_cause_ms", "own_step_ms", "words"),
    [
        ("loader.sqlite", "host", 30.518, 98.416, "98.6 ms (the mean of 10)"),
        ("tiny.sqlite", "launch", 20.674, 22.788, "22.3 ms (the mean of 9, without 5 disturbed steps that lost 34 ms)"),
        ("synchronising.sqlite", "synchronisation", 4.859, 9.438, "9.4"),
        ("pageable.sqlite", "pageable", 17.183, 22.929, "22.9"),
        ("busy.sqlite", "kernels", 22.392, 22.484, "22.4 ms"),
    ],
)
def test_the_planted_cause_comes_first(recorded, name, part, own_cause_ms, own_step_ms, words):
    breakdown = recorded(name).explanation.breakdown
    first = of_breakdown(breakdown, Setting())[0]
    assert (first.part if isinstance(first, LargestCause) else "kernels") == part
    assert breakdown.parts[part] * 1e3 == pytest.approx(own_cause_ms, rel=0.1)
    assert breakdown.steps.median_s * 1e3 == pytest.approx(own_step_ms, rel=0.03)
    assert breakdown.totals["launches"] == pytest.approx(round(breakdown.totals["launches"]))
    assert f"A steady step takes {words}" in sentence(first).text


def test_torchs_trace_of_the_model_agrees_with_nsys(recorded):
    torch, nsys = (recorded(name).explanation.breakdown for name in ("torch.json", "loader.sqlite"))
    first = of_breakdown(torch, Setting())[0]
    assert (first.part, first.seconds) == ("host", pytest.approx(30.574e-3, rel=0.01))
    assert torch.host_range.startswith("enumerate(DataLoader)")
    assert torch.steps.median_s == pytest.approx(99.935e-3, rel=0.03)
    assert torch.seconds == pytest.approx(nsys.seconds, rel=0.03)
    assert torch.parts["kernels"] == pytest.approx(nsys.parts["kernels"], rel=0.005)
    assert torch.totals["launches"] == nsys.totals["launches"]


def test_the_difference_names_the_slowed_kernel(recorded):
    traces = map(recorded, ("before.sqlite", "after.sqlite"))
    gap = gap_between(*([Breakdowns.of(own.explanation.breakdown, own.breakdown_s, own.kernels)] for own in traces))
    assert (gap.is_of_a_step, short_name(gap.changes[0].name)) == (True, "elementwise[sin]")
    assert gap.changes[0].seconds.value == pytest.approx(143.1e-6, rel=0.1)


def test_a_models_kernels_can_be_told_apart(recorded):
    labels = set(distinct_names(kernel.name for kernel in recorded("loader.sqlite").kernels).values())
    assert labels >= {
        "cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1",
        "cudnn_sdpa_sm90_flash_bprop_wgmma_f16…",
        "elementwise[CUDAFunctor_add]<BFloat16>",
        "elementwise[CUDAFunctor_add]<float, strided>",
    }
    assert not [label for label in labels if "#" in label]


def test_a_kernel_that_only_moves_data_has_no_roof(recorded):
    roofs = {short_name(kernel.name): kernel.roofline for kernel in recorded("roofs.csv").counters}
    assert (roofs["elementwise[flip]"], roofs["elementwise[CUDAFunctor_add]"].pipe) == (None, "fp32")


def test_products_stand_under_their_dense_peaks(recorded):
    products = [kernel.roofline for kernel in recorded("roofs.csv").counters if "elementwise" not in kernel.name]
    assert [own.operations for own in products] == pytest.approx([2 * 4096**3] * 4, rel=0.05)
    assert {own.pipe: own.share_of_roof for own in products} == pytest.approx(
        {"tensor bf16": 0.9, "tensor fp16": 0.9, "tensor fp64": 0.95, "fp32": 0.77}, abs=0.01
    )
