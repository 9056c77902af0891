import re

import pytest

from warpsweep.errors import InputError
from warpsweep.metrics.formulas import with_formulas
from warpsweep.model.measurement import Measurement
from warpsweep.model.wanted import WantedMetric

GIVEN = {
    "latency": (2, "us"),
    "step": (500, "ms"),
    "total": (2, "s"),
    "moved": (4, "MiB"),
    "work": (6, "GFLOPs"),
    "speed": (3, "TFLOPS"),
    "power": (200, "W"),
    "tokens": (100, "tokens"),
    "keys": (3, "Mkeys"),
    "rate": (4, "it/s"),
    "span": (3, "fortnights"),
    "copy_ms": (4, ""),
}


def worked_out(formula, unit):
    given = [Measurement(metric=name, value=value, unit=own) for name, (value, own) in GIVEN.items()]
    axes = (("bytes", 8000), ("batch", 64), ("m_bytes", 8))
    return with_formulas(given, [WantedMetric(name="f", formula=formula, unit=unit, axes=axes)])[-1].value


@pytest.mark.parametrize(
    ("formula", "unit", "value"),
    [
        ("bytes / latency", "GB/s", 4),
        ("2 * bytes / latency", "Gbit/s", 64),
        ("round(bytes / max(latency, 0.001))", "GB/s", 4),
        ("bytes / copy_ms", "MB/s", 2),
        ("moved / step", "KiB/s", 8192),
        ("step / moved", "s/GiB", 128),
        ("step", "s", 0.5),
        ("total - step", "ms", 1500),
        ("step if batch > 1000 else total", "ms", 2000),
        ("sqrt(step * total)", "ms", 1000),
        ("step ** 2 / total", "ms", 125),
        ("step / total", "", 0.25),
        ("total // step", "", 4),
        ("round(moved / step, 1)", "MB/s", 8.4),
        ("1 - step / total", "%", 75),
        ("1 / step", "steps/s", 2),
        ("1 / rate", "ms/it", 250),
        ("work / step", "GFLOP/s", 12),
        ("speed * step", "GFLOP", 1500),
        ("power * step", "J", 100),
        ("speed / power", "GFLOP/J", 15),
        ("tokens / step", "tokens/s", 200),
        ("tokens / step", "ktokens/s", 0.2),
        ("keys / step", "Mkeys/s", 6),
        ("keys / step", "keys/s", 6e6),
    ],
)
def test_the_result_is_in_the_formulas_unit(formula, unit, value):
    assert worked_out(formula, unit) == pytest.approx(value)


@pytest.mark.parametrize(
    ("formula", "unit", "value"),
    [
        ("bytes / latency / 1e3", "GB/s", 4),
        ("bytes * 2e-3 / latency", "GB/s", 8),
        ("bytes / 2 ** 10 / total", "KiB/s", 3.90625),
        ("bytes * 8 / total", "bit/s", 32000),
        ("100 * latency / latency", "%", 100),
        ("batch / step * 1000", "samples/s", 128),
        ("batch / step", "GB/s", 0.128),
        ("m_bytes / step", "GB/s", 0.016),
        ("2 / total", "GB/s", 1),
        ("2 / total", "Mkeys/s", 1),
        ("span / step", "days/s", 0.006),
        ("bytes / latency", "", 4000),
        ("bytes / latency", "points", 4000),
    ],
)
def test_a_conversion_by_hand_or_an_unknown_unit_leaves_it_as_it_is(formula, unit, value):
    assert worked_out(formula, unit) == pytest.approx(value)


@pytest.mark.parametrize(
    ("formula", "unit", "message"),
    [
        ("latency / bytes", "GB/s", "gives s/B, which cannot be converted to 'GB/s'"),
        ("moved + step", "ms", "combines B with s"),
    ],
)
def test_a_unit_that_the_formula_cannot_give_is_refused(formula, unit, message):
    with pytest.raises(ValueError, match=message):
        worked_out(formula, unit)


def test_the_ranks_values_and_the_last_digit_are_converted_too():
    step = Measurement(metric="step", value=300, unit="ms", each=(200, 400), resolution=1)
    found = with_formulas([step], [WantedMetric(name="f", formula="step", unit="s")])[-1]
    assert (found.each, found.resolution) == ((0.2, 0.4), pytest.approx(0.001))


@pytest.mark.parametrize(
    ("formula", "unit", "advice"),
    [
        ("n / t", "samples/s", "If it is a plain count, write `n / t * 1000`"),
        ("n / t", "GB/s", "If it is in bytes, write `n / t / 1000000`"),
        ("n / t * 1000", "samples/s", None),
        ("1 * n / t", "GB/s", None),
        ("size_mb / t", "GB/s", None),
        ("n // wall_s", "samples/s", None),
    ],
)
def test_a_formula_that_likely_lacks_a_conversion_is_refused(study, formula, unit, advice):
    metrics = f"{{t: {{pattern: '(.)', unit: ms}}, r: {{formula: {formula}, unit: {unit}}}}}"
    grid = "{n: [1], size_mb: [1]}"
    study.configure(f"sweeps: {{a: {{command: 'echo {{n}} {{size_mb}}', grid: {grid}, metrics: {metrics}}}}}")
    if advice:
        with pytest.raises(InputError, match=re.escape(advice)):
            study.plan()
    else:
        assert study.plan().batches
