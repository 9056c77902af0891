"""A prefix that stands apart from its number, and a title that is a paragraph away."""

import pytest
from support.tables import metric, rows

takes = pytest.mark.parametrize("take", [None, "last"])
JULIA = "  0.012345 seconds ({} allocations: 45.6 KiB, 98.20% compilation time)\n"
N = r"n: (\S+)"


@takes
@pytest.mark.parametrize(
    "pattern",
    [
        r"\(([\d.]+)",
        r"seconds \((\S+)",
        r"\((.*) allocations",
        r"([\d.]+) allocations",
        r"([\d.]+) (?:[kM] )?allocations",
        r"([\d.]+) ?[kMG]? allocations",
    ],
)
@pytest.mark.parametrize(("printed", "value"), [("1.23 k", 1230), ("2.50 M", 2.5e6), ("17", 17)])
def test_julias_allocations(pattern, printed, value, take):
    assert metric(JULIA.format(12) + JULIA.format(printed), pattern=pattern, take=take).value == value


def test_a_series_may_change_its_prefix():
    text = "".join(map(JULIA.format, ("900", "1.20 k", "1.30 k", "2.00 M")))
    assert metric(text, pattern=r"\(([\d.]+)", take="mean").samples == (900, 1200, 1300, 2e6)
    with pytest.raises(ValueError, match="which is in M"):
        metric(text, pattern=r"([\d.]+) k allocations")


@takes
@pytest.mark.parametrize(
    ("text", "pattern", "unit", "value"),
    [
        (JULIA.format("1.23 k"), r"([\d.]+) k allocations", "", 1.23),
        (JULIA.format("1.23 k"), r"([\d.]+) (?:k )?allocations", "", 1230),
        (JULIA.format("1.23 k"), r"\((\S+)", "k", 1.23),
        (JULIA.format("1.23 k"), r"\((\S+)", "allocations", 1230),
        (JULIA.format("1.23 k CPU"), r"\((\S+)", "", 1230),
        (JULIA.format("1.23 k"), r"allocations: (\S+)", "KiB", 45.6),
        ("n: 453 M residues in 3 s", N, "", 453e6),
        ("n: 4 Ki", N, "", 4096),
        ("n: 512 M bytes", N, "GB", 0.512),
        ("n: 12 m sec", N, "s", 0.012),
        ("n: 7.0 B     Trainable params", N, "M", 7000),
        # The metric's unit settles it.
        *(("n: 512 M", N, unit, 512) for unit in ("M", "MB", "MiB", "mb", "million", "M params", "Mtokens/s")),
        ("n: 55 K     Trainable params", N, "M", 0.055),
        *(("n: 300 K", N, unit, 300) for unit in ("K", "kelvin")),
        ("n: 1.5 G", N, "s", 1.5),
        # The pattern does.
        ("n: 3 G loss: 0.5", r"n: (\S+) G", "", 3),
        # The line does.
        *((f"n: 256 {rest}", N, "", 256) for rest in ("K 64", "K   64", "K=64", "k: 3", "K 64 M 8", "T N", "M x N")),
        *((f"n: 256 {rest}", N, "", 256) for rest in ("k-means", "K/V heads", "T(1) = 3", "B params")),
        ("D loss: 0.31 G loss: 0.5", r"D loss: (\S+)", "", 0.31),
        ("N tiles: 8 M tiles: 2", r"N tiles: (\S+)", "", 8),
        ("Temperature: 300.5 K", r": (\S+)", "", 300.5),
        ("step 3 T = 300 K", r"= (\S+)", "", 300),
    ],
)
def test_a_letter_after_a_space(text, pattern, unit, value, take):
    assert metric(text, pattern=pattern, unit=unit, take=take).value == value


@takes
@pytest.mark.parametrize("unit", ["", "params", "tokens/s"])
@pytest.mark.parametrize(
    "printed",
    ["1.5 k", "1.2 M", "55 K, done", "1.2 M   Trainable", "1.2 M loss: 0.5", "1.2 M 3.4 M", "2 T tokens", "3\u202fk"],
)
def test_a_letter_that_may_be_a_prefix_fails_the_run(printed, unit, take):
    with pytest.raises(ValueError, match="may be a prefix"):
        metric(f"n: {printed}", pattern=r"n: ([\d.]+)", unit=unit, take=take)


def test_letters_in_rows():
    assert rows("1.5 T\n2.5 N", pattern=r"(?P<t>\S+) (?P<size>\w)") == {("t", "T"): 1.5, ("t", "N"): 2.5}
    found = rows("4 k items: t=1\n4 M items: t=2", pattern=r"(?P<size>\d+).*t=(?P<t>\d+)")
    assert found == {("t", "4k"): 1, ("t", "4M"): 2}
    with pytest.raises(ValueError, match="the axis 'size' is in K and in M"):
        rows("512 K  t=1\n4 M  t=2", pattern=r"(?P<size>\d+).*t=(?P<t>\d+)")
    assert rows("4 K 64 t=1\n8 M 64 t=2", pattern=r"(?P<size>\d+).*t=(?P<t>\d+)") == {("t", 4): 1, ("t", 8): 2}


@pytest.mark.parametrize("space", ["", " "])
def test_every_sample_in_billions(space):
    text = "".join(f"n: {size}{space}B params\n" for size in ("1.5", "2.5", "7.0"))
    assert metric(text, pattern=r"n: ([\d.]+)", take="max").samples == (1.5e9, 2.5e9, 7e9)


def nvbandwidth(gpus):
    return (
        "Device 0: NVIDIA H100 (00000000:01:00)\n\nRunning host_to_device_memcpy_ce.\n"
        "memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\n"
        f"  {''.join(f'{gpu:10}' for gpu in range(gpus))}\n 0{'     12.00' * gpus}\n\n"
        "SUM host_to_device_memcpy_ce 12.00\n\nRunning host_device_latency_sm.\n"
        "memory latency SM CPU(row) <-> GPU(column) (ns)\n           0\n 0    600.25\n\n"
        "SUM host_device_latency_sm 600.25\n"
    )


@takes
@pytest.mark.parametrize("prefix", ["", "[rank0]: "])
@pytest.mark.parametrize(
    ("text", "pattern", "own", "other"),
    [
        *((nvbandwidth(gpus), r"SUM \w+_ce (\S+)", "GB/s", "MB/s") for gpus in (1, 2)),
        *((nvbandwidth(gpus), r" 0 +(12\S+)", "GB/s", "MB/s") for gpus in (1, 2, 3)),
        (nvbandwidth(1).replace("600.25", "12"), r"SUM \w+_sm (\S+)", "ns", "us"),
        ("Results in ms\n=====\n\nDevice 0:\nn = 4\n\nload 3\n\nfwd 12", r"fwd (\S+)", "ms", "s"),
        ("Latency (ms):\nfwd: 3\nbwd: 9\n\nTotal: 12", r"Total: (\S+)", "ms", "s"),
        ("Latency (ms):\nfwd: 3\nbwd: 9\n\nworst latency 12", r"latency (\S+)", "ms", "s"),
    ],
)
def test_a_title_a_paragraph_away(text, pattern, own, other, prefix, take):
    text = "".join(f"{prefix}{line}\n" for line in text.split("\n"))
    with pytest.raises(ValueError, match=f"a line above it gives the unit {own}"):
        metric(text, pattern=pattern, unit=other, take=take)
    assert [metric(text, pattern=pattern, unit=unit, take=take).value for unit in (own, "", "W")] == [12] * 3


@pytest.mark.parametrize(
    "text",
    [
        "== Latency (ms) ==\n\nfwd: 3\n\n== Whole run ==\n\nTotal: 12",
        "Latency (ms)\n\nfwd: 3\n\nWhole run\n=====\nTotal: 12",
        "Latency (ms):\nfwd: 3\n\nSetup:\nTotal: 12",
        "Latency (ms):\nfwd: 3\n\nsaved 2 files\n\nTotal: 12",
        "Latency (ms):\nfwd: 3\n\nTotal: 12 s",
        "Latency (ms):\n\n  fwd: 3\n\nelapsed: 12",
        "size  total  fwd\n      (s)    (ms)\n4     6      3\n8     6      3\n\nTotal: 12",
        "Setup summary (ms):\nfwd: 3\nRun summary=\nsteps=4\nRun summary::Total: 12",
        "fwd: 3.5 for each step (ms)\n\nn = 4\n\nTotal: 12",
    ],
)
def test_a_title_that_has_ended(text):
    assert metric(text, pattern=r"(?:Total|elapsed): (\S+)", unit="s").value == 12
