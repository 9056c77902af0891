"""A number in another form, in an unknown unit or under a title is never read as if it were ordinary."""

import pytest
from support.tables import metric, rows

T, MS = r"t=([\d.]+)", r"time: ([\d.]+) ms"
FWD = r"fwd\W+([\d.]+)"
takes = pytest.mark.parametrize("take", [None, "median"])


@takes
@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        *((T, f"t=1.5\n{last}") for last in ("t=[0.5]", "t = 0.5", "t: 0.5", 't="0.5"', "t=(0.5)", "t=**0.5**")),
        *((T, f"step 1 t=1.5\nfinal {last}\nbye") for last in ("t=[0.5]", "t = 0.5", "t=[0.5, 0.7]", "t=(5 ms)")),
        *((MS, f"time: 1.5 ms\n{last}") for last in ("time: 9.5ms", "best time: 9.5ms", "time:9.5 ms", "time: 9.5")),
        *((MS, f"time: 1.5 ms\n{last}") for last in ("time: 9.5  ms", "time: 9.5 (ms)", "time: 1m2.5s", "time: 1.2s")),
        (r"time:\s+([\d.]+)ms", "time: 1.5ms\ntime: 9.5 ms"),
        (r"([\d.]+) GB/s", "copy 1: 1.5 GB/s\ncopy 2: 9.5GB/s"),
        (r"([\d.]+) ms", "took 1.5 ms\ntook 1.2s"),
        (r"t=\[([\d.]+)\]", "t=[1.5]\nt=0.5"),
        (r"t \(ms\): ([\d.]+)", "t (ms): 1.5\nt (ms) = 0.5"),
        (r"^t=([\d.]+)$", "t=1.5\nt=0.5 "),
        (r"step \d+ t=([\d.]+)", "step 10 t=1.5\nstep  9 t=0.5"),
    ],
)
def test_a_line_in_another_form_is_not_passed_over(pattern, text, take):
    with pytest.raises(ValueError, match="passes over"):
        metric(text, pattern=pattern, take=take)


@takes
@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (T, "t = 3\nt=1.5"),
        (r"step ([\d.]+)", "step 1.5\nsee step (2) above"),
        ("(?#exact)" + T, "t=1.5\nt=[0.5]"),
        *((T, f"t=1.5\n{last}") for last in ("wrote t to 3 files", "best t: 0.5", "limit: 3", "t=(3 runs)")),
        *((MS, f"time: 1.5 ms\n{last}") for last in ("time: 3 runs", "total time: 12", "time: 3 GB", "Time: 3 ms")),
        (r"time: ([\d.]+)(?=\s*ms)", "time: 1.5 ms\ntime: 2 s"),
        (r"^time: (\S+)", "time: 1.5\n  time:  2"),
        (r"gpu0 t=([\d.]+)", "gpu0 t=1.5\ngpu1 t=[0.5]"),
        (r"t=([\d.]+) n=8", "t=1.5 n=8\nt= 2.5 n=16"),
        (r"t=(\d+\.\d+)", "t=1.5\nsaved t=3 times"),
        (r"([\d.]+) GB/s", "copy 1.5 GB/s\nthe peak is 900GB/s"),
        (r"read:\n +t=(\S+)", "read:\n  t=1.5\nwrite:\n  t=[2]"),
    ],
)
def test_other_lines_with_the_label_are_passed_over(pattern, text, take):
    assert metric(text, pattern=pattern, take=take).value == 1.5


def test_a_sample_or_a_row_in_another_form_is_not_dropped():
    with pytest.raises(ValueError, match="another form"):
        metric("t=1\nt=[5]\nt=3", pattern=T, take="mean")
    assert metric("t=1\nt=[5]\nt=3", pattern=T, skip=2, take="mean").value == 3
    with pytest.raises(ValueError, match="another form"):
        rows("n=8 t=1.5 ms\nn=16 t=9.5ms\nn=32 t=2 ms", pattern=r"n=(?P<size>\d+) t=(?P<t>[\d.]+) ms")


@takes
@pytest.mark.parametrize(
    ("printed", "unit"),
    [
        *((printed, "s") for printed in ("1.5 km", "1.5 d", "1.5d", "1.5 weeks ago", "1.5 cycles", "1.5%", "1.5m")),
        *((printed, "TFLOP/s") for printed in ("1.5 GF", "1.5GF, and more", "1.5 EFLOPS")),
        ("1.5 km", "m"),
        ("1.5 kN", "J"),
        ("1.5 hours/ns", "ns/day"),
        ("1.5X+03", ""),
    ],
)
def test_an_unknown_unit_is_not_taken_for_the_metrics(printed, unit, take):
    with pytest.raises(ValueError, match=r"cannot be converted|may be minutes|only a part"):
        metric(f"t={printed}", pattern=T, unit=unit, take=take)


@pytest.mark.parametrize(
    ("printed", "unit"),
    [
        *((f"1.5 {prose}", "s") for prose in ("in all", "on GPU 0", "OK", "m", "d=128", "d 128", "TP 2", "cycles: 3")),
        *(("1.5 km", unit) for unit in ("", "km", "kilometres")),
        *((printed, "GFLOP/s") for printed in ("1.5 GF", "0.0015 TF/s")),
        ("1.5 d", "days"),
        ("1.5m", "min"),
        ("1.5m", "m"),
        ("1.5%", "percent"),
        ("1.5 clocks", "cycles"),
        ("1.5 hours/ns", "hour/ns"),
        ("0.015Q+02", "s"),
    ],
)
def test_prose_and_the_metrics_own_unit_are_read(printed, unit):
    assert metric(f"t={printed}", pattern=T, unit=unit).value == 1.5


PREFIXES = (
    "[rank0]: ",
    "[1,0]<stdout>:",
    " 0: ",
    "2026-01-02 10:00:01,123 - train - INFO - ",
    "[2026-01-02 10:00:01] [info] ",
    "INFO:root:",
    "I0102 10:00:01.123456 77 main.cc:12] ",
    "10:00:01 | INFO     | bench:main:12 - ",
)


def prefixed(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.split("\n"))


@takes
@pytest.mark.parametrize("prefix", ["", *PREFIXES[::3]])
@pytest.mark.parametrize(
    "text",
    [
        "Latency (ms):\nfwd: 12",
        "== Timings of 100 runs [ms] ==\n\nload the data: 3\nfwd: 12",
        "Results (times in ms)\n-----\nbwd: 3\nfwd: 12",
        "Unit: ms\nfwd = 12",
        "All times are in milliseconds.\nn = 4\n\nResults:\nfwd: 12",
        "Name (time in ms)   Min   Max\n-----\nfwd   12 (1.0)  14 (1.0)",
    ],
)
def test_a_title_in_another_unit_fails_the_run(text, prefix, take):
    text = prefixed(prefix, text)
    with pytest.raises(ValueError, match="a line above it gives the unit"):
        metric(text, pattern=FWD, unit="s", take=take)
    assert [metric(text, pattern=FWD, unit=unit, take=take).value for unit in ("ms", "GB/s", "")] == [12] * 3


@pytest.mark.parametrize("prefix", ["", PREFIXES[3]])
@pytest.mark.parametrize(
    "text",
    [
        "Latency (ms):\nbwd: 3\n\nfwd: 12",
        "Latency (ms):\n  bwd: 3\nfwd: 12",
        "Latency (ms):\nbwd: 3\nTotals:\nfwd: 12",
        "Latency (ms):\nfwd: 12 s",
        "loaded in 3 ms\nfwd: 12",
        "Variant (h)\nfwd: 12",
        "All done in milliseconds\n\nn: 3\n\nfwd: 12",
        "load: 3 (ms)\nfwd: 12",
        "load (ms): 3\nfwd: 12",
        "name  setup  step (ms)\nfwd   12     3",
    ],
)
def test_the_title_of_other_lines_does_not_count(text, prefix):
    assert metric(prefixed(prefix, text), pattern=FWD, unit="s").value == 12


@takes
@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("text", ["Latency (ms):\n  bwd: 3\n  fwd: 12", "name  time (ms)\nbwd   3\nfwd   12"])
def test_a_prefix_hides_no_heading(text, prefix, take):
    assert metric(prefixed(prefix, text), pattern=FWD, unit="s", take=take).value == 0.012


@pytest.mark.parametrize(
    ("text", "keys", "remedy"),
    [
        ('size,t,u\n8,"1,234",2\n16,5,2.5', {}, "Write it without the comma"),
        ("size;cuda;t\n8;12.4;1,234", {}, "Write it without the comma"),
        ('size,driver,t\n8,550.54,"1,234"', {}, "Write it without the comma"),
        ('[{"size": 8, "t": "1,234"}]', {"metrics": {"t": {}}}, "Write it without the comma"),
        ("loss 0.25\nsize  t\n8  1,234", {"header": "^size"}, "Start the header with"),
        ("loss 0.25\n8 1,234", {"pattern": r"^(?P<size>\d+) (?P<t>\S+)"}, "Start the pattern with"),
    ],
)
def test_a_point_elsewhere_settles_no_comma(text, keys, remedy):
    with pytest.raises(ValueError, match=remedy):
        rows(text, **keys)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ('size,t\n8,"1,234"\n16,2.5', {}),
        ('size,t,u\n8,"1,234",2.5', {}),
        ("size;t\n8;1,234\n16;1,234,567", {}),
        ("size  t\n8  1,234\n16  1,234,567", {"header": "^size"}),
        ("size  t\n8  1,234", {"header": "(?#thousands)^size"}),
        ("8 1,234\n16 2.5", {"pattern": r"^(?P<size>\d+) (?P<t>\S+)"}),
    ],
)
def test_its_own_row_or_column_settles_a_comma(text, keys):
    assert rows(text, **keys)["t", 8] == 1234


def test_a_total_is_no_row_and_no_sample():
    text = "size,t\n8,1\n16,3\nTotal,4\nMean,2\n"
    assert rows(text) == rows(text.replace(",", "  "), header="^size") == {("t", 8): 1, ("t", 16): 3}
    assert [metric(text, key="t", file="a.csv", take=take).value for take in ("sum", "max", "last")] == [4, 3, 2]
    assert rows("size,t\n8,1\n16,3\nall,4")["t", "all"] == 4
    assert rows("size,t\ncopy,1\nmax,3\nsum,4")["t", "sum"] == 4
    with pytest.raises(ValueError, match="may add up the others"):
        metric("layer,t\nconv,1\nrelu,3\nTotal,4", key="t", file="a.csv", take="sum")
