import pytest

from warpsweep.metrics.declared_units import in_unit
from warpsweep.metrics.patterns import match_last
from warpsweep.metrics.units import convert, direction, is_known, is_time, parse_quantity


@pytest.mark.parametrize(
    ("value", "source", "target", "converted"),
    [
        (2.7, "s", "ms", 2700),
        (1.1, "ms", "\u00b5s", 1100),
        (90, "Seconds", "min", 1.5),
        (1, "GiB", "MB", 1073.741824),
        (1, "kB", "KB", 1),
        (100, "Gb/s", "GB/s", 12.5),
        (800, "Mbps", "MB/sec", 100),
        (8, "Gbits/sec", "GB/s", 1),
        (1500, "GFLOPS", "TFLOP/s", 1.5),
        (120, "tokens/min", "tok/s", 2),
        (2, "Mkeys/s", "keys/s", 2e6),
        (2, "Tokens/s", "ktokens/s", 0.002),
        (2, "kIOPS", "IOPS", 2000),
        (2, "s/it", "ms/iter", 2000),
        (3, "widgets", "widgets", 3),
    ],
)
def test_conversions_are_exact(value, source, target, converted):
    assert convert(value, source, target) == converted


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("ms", "GB/s"),
        ("s/it", "it/s"),
        ("m", "s"),
        ("GB", "GB/s"),
        ("Mb", "MB"),
        ("it/s", "tokens/s"),
        ("ms/token", "ms/request"),
        ("ns/day", "hour/ns"),
        ("GFLOP/s", "GB/s"),
        ("", "s"),
    ],
)
def test_what_cannot_be_converted(source, target):
    assert convert(1, source, target) is None


def test_known_units():
    assert all(map(is_known, ["us", "MiB/s", "it/s", "TFLOPS", "ns/op"]))
    assert not any(map(is_known, ["", "m", "samples", "k", "I/O", "/", "in", "S"]))
    assert [is_time(unit) for unit in ("ms", "ms/step", "it/s", "m")] == [True, True, False, False]


@pytest.mark.parametrize(
    ("better", "unit", "expected"),
    [
        (None, "ms", "lower"),
        (None, "s/it", "lower"),
        (None, "GB/s", "higher"),
        (None, "grid points/s", "higher"),
        (None, "TFLOPS", "higher"),
        ("lower", "errors/s", "lower"),
        (None, "GB", None),
        (None, "MHz", None),
        (None, "", None),
    ],
)
def test_direction(better, unit, expected):
    assert direction(better, unit) == expected


@pytest.mark.parametrize(
    ("text", "quantity"),
    [
        ("500ms", (500, "ms")),
        ("2 GB/s", (2, "GB/s")),
        ("-1e-3", (-0.001, "")),
        ("1.1k", (1100, "")),
        ("1kB", (1, "kB")),
        ("2k it/s", (2000, "it/s")),
    ],
)
def test_quantities(text, quantity):
    assert parse_quantity(text) == quantity


@pytest.mark.parametrize("text", ["", "ms", "5m", "nan", "1e999", "1,5 s", "5 widgets"])
def test_what_is_no_quantity(text):
    with pytest.raises(ValueError, match="is not a number"):
        parse_quantity(text)


def printed_in(printed, unit):
    return in_unit(match_last(r"=([\d.]+)", f"x={printed}"), unit)


def test_the_resolution_is_converted_too():
    assert printed_in("2.70s", "ms") == (2700, 10)


@pytest.mark.parametrize(
    ("printed", "unit", "value"),
    [
        ("2.7 s", "", 2.7),
        ("2.7", "ms", 2.7),
        ("2 m", "s", 2),
        ("1m30s", "min", 1.5),
        ("2 s/it", "ms", 2000),
        ("2 s", "ms (median)", 2000),
        ("500 MB/s", "gb/s", 0.5),
        ("5 it/s", "steps/s", 5),
        ("5 it/s", "tokens/min", 300),
        ("5 it/s", "speed", 5),
        ("5 images/sec", "img/s", 5),
        ("1.5k it/s", "it/s", 1500),
        ("1.5k", "tokens/s", 1500),
        ("1.5k", "ms", 1500),
        ("1.5Gi/s", "MiB/s", 1536),
        ("1.5M/s", "items/s", 1.5e6),
        ("512M", "MB", 512),
        ("1.5G", "MiB", 1536),
        ("1.5G", "GB/s", 1.5),
        ("124M", "M", 124),
        ("1.5G", "millions", 1500),
        ("124M", "Mkeys/s", 124),
    ],
)
def test_a_printed_number_in_its_metrics_unit(printed, unit, value):
    assert printed_in(printed, unit)[0] == value


@pytest.mark.parametrize(
    ("printed", "unit", "cause"),
    [
        ("5 ms", "GB/s", "cannot be converted"),
        ("2 s/it", "it/s", "cannot be converted"),
        ("5 Mpix/s", "it/s", "cannot be converted"),
        ("5 ms", "ticks", "not a known unit"),
        ("4G", "B", "ambiguous"),
        ("1.5k", "MB/s", "ambiguous"),
    ],
)
def test_a_printed_unit_that_does_not_fit(printed, unit, cause):
    with pytest.raises(ValueError, match=cause):
        printed_in(printed, unit)
