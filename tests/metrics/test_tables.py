import json
import math
import random

import numpy as np
import pytest
from support.tables import metric, rows

from warpsweep.metrics.formulas import with_formulas
from warpsweep.metrics.patterns import cut_notice
from warpsweep.model.measurement import Measurement
from warpsweep.model.wanted import WantedMetric

TABLE = r"^\s*(?P<size>\d+)\s+(?P<t>[\d.]+)(?: \w+)?$"


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (TABLE, "size t\n 8 1.5\n16 2.5\n", {("t", 8): 1.5, ("t", 16): 2.5}),
        (
            TABLE,
            "8 1.5\n16 9e-05\n32 1,250.5\n64 -2\n",
            {("t", 8): 1.5, ("t", 16): 9e-5, ("t", 32): 1250.5, ("t", 64): -2},
        ),
        (TABLE, "8 900 us\n16 1.1 ms\n", {("t", 8): 900, ("t", 16): 1100}),
        (TABLE, "8 N/A\n16 2\n", {("t", 16): 2}),
        (r"^(?P<size>\S+) +(?P<t>\S+)$", "size t\n---- --\n4KiB 1.5k\nsize t\n", {("t", "4KiB"): 1500}),
        (r"(?P<size>\d+) took (?P<t>\d+)", "0.5 took 1.25e+03\n", {("t", 0.5): 1250}),
        (r"(?P<size>\d+),(?P<t>\d+),(?P<u>\d+)", "8,250,125\n", {("t", 8): 250, ("u", 8): 125}),
    ],
)
def test_rows_of_a_pattern(pattern, text, expected):
    assert rows(text, pattern=pattern) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("8 1.5\n16 nan\n", "size=16: 'nan' is not a finite"),
        ("8 1.5\n8 1.6\n", "size=8 has 't' more than once"),
        ("8 1.5 ms\n16 2 GB\n", "cannot be converted"),
        ("nothing\n", "finds no row"),
        (f"8 1.5\n{cut_notice(5)}\n64 2\n", "lacks its middle"),
        pytest.param("".join(f"{size} 1\n" for size in range(10_001)), "limit of 10,000 rows", id="many"),
    ],
)
def test_bad_rows(text, cause):
    with pytest.raises(ValueError, match=cause):
        rows(text, pattern=TABLE)


def test_a_header_that_matches_no_line_is_named_as_the_cause():
    with pytest.raises(ValueError, match=r"no line matches the header .*regular expression"):
        rows("size time(us)\n8 1.5\n", header="size time(us)")


def test_a_failed_first_row_is_no_heading():
    with pytest.raises(ValueError, match="FAILED"):
        rows("loop FAILED\ncopy 2\n", pattern=r"^(?P<size>\S+) (?P<t>\S+)$")


def test_repeated_rows_are_samples():
    found = rows("8 9\n16 5\n8 1\n8 2\n16 7\n", pattern=TABLE, metrics={"t": {"take": "mean", "skip": 1}})
    assert found == {("t", 8): 1.5, ("t", 16): 7}


def test_a_matrix():
    found = rows("0 N/A 2\n1 3 N/A\n", ("row", "column"), pattern=r"^(?P<row>\d)(?: (?P<t>\S+))+$")
    assert found == {("t", 0, 1): 2, ("t", 1, 0): 3}


def test_printed_columns():
    text = "# size  Avg time (ms)  note\n8  1.5  ok\n[0] rank one: up\n16  2.5  ok\n\nranks  rate  kind\n99  9  other\n"
    found = rows(text, header="^# size", metrics={"t": {"key": "avg time", "unit": "us"}})
    assert found == {("t", 8): 1500, ("t", 16): 2500}
    with pytest.raises(ValueError, match="does not fit"):
        rows("size a b\n8 1 2\n16 1", header="^size")


@pytest.mark.parametrize(
    "text",
    [
        "size,t\n8,1.5\n16,1250.25\n",
        "\ufeffsize;t\n8;1,5\n16;1.250,25\n",
        'Results of Monday\n\n"size","t",\n"8","1.5",\n,,\n"16","1,250.25",',
        "sep=;\nsize;t\n8;1,500\n16;1250,25\n",
        "name\t Size \tt\nx\t8\t1.5\ny\t16.0\t1.25025E+03\n",
        '[{"size": 8, "t": 1.5, "ok": true}, {"size": "16", "t": 1250.25}]',
        'starting\n{"size": 8, "t": 1.5}\n[0] step\n{"size": 16, "t": 1250.25}\n',
    ],
)
def test_files_as_they_are_saved(text):
    assert rows(text) == {("t", 8): 1.5, ("t", 16): 1250.25}


@pytest.mark.parametrize("line", ['"1,024",1.5', "1.024;1,5", "1\u00a0024;1,5", "1'024;1.5"])
def test_a_label_with_digit_groups(line):
    assert rows(("size;t\n" if ";" in line else "size,t\n") + line) == {("t", 1024): 1.5}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("size,t\n8,1,5\n", "line 2 .* 3 fields"),
        ("size,t,u\n8,1,2\n16,1", "line 3 .* 2 fields"),
        ('size,t\n8,"1,234"\n', "ambiguous"),
        ('size,t\n8,"1.5', "cut short"),
        ("size;t\n8;1,5\n16;2.5\n", "decimal point"),
        ("sizes,t\n8,1\n", "no column 'size'. Did you mean 'sizes'"),
        ("size,t,t\n8,1,2\n", "two columns"),
        ("size,t\n8,1\n16,FAILED\n", "size=16: 'FAILED'"),
        ("size,t\n,1\n", "'size' is empty"),
        ('[{"size": 8, "t": 1.5}, {"size": 1', "cut short"),
        ('[{"size": 8, "t": NaN}]', "NaN is not a finite"),
        ('[{"sise": 8, "t": 1}]', "Did you mean 'sise'"),
    ],
)
def test_bad_files(text, cause):
    with pytest.raises(ValueError, match=cause):
        rows(text)


def test_json_keys():
    runs = [{"params": {"n": n}, "stats": {"median": n / 2, "all": [1, n, 9]}} for n in (2, 4)]
    text = json.dumps({"suites": [{"name": "a", "runs": runs}], "by_model": {"bert": 3}}, indent=1)
    metrics = {"t": {"key": "stats.median"}, "mid": {"key": "stats.all", "take": "median"}}
    found = rows(text, {"suite": "parent.name", "n": "params.n"}, metrics, each=("suites", "runs"))
    assert found == {("t", "a", 2): 1, ("t", "a", 4): 2, ("mid", "a", 2): 2, ("mid", "a", 4): 4}
    assert rows(text, {"model": "index"}, each=("by_model",)) == {("value", "bert"): 3}
    with pytest.raises(ValueError, match=r"n=2, there is no 'stats.medain'. Did you mean 'median'"):
        rows(text, {"n": "params.n"}, {"t": {"key": "stats.medain"}}, each=("suites[].runs[]",))


def test_one_metric_of_a_file():
    assert metric('{"latency": {"p99": "1.5 s"}}', key="latency.p99", unit="ms", file="r").value == 1500
    assert metric('{"t": 1}\n{"u": 5}\n{"t": 3}\n', take="mean", file="r").value == 2
    assert metric("step,t\n1,4\n2,6\n", key="t", take="max", file="r.csv").value == 6
    assert metric("2.5\n", file="r").value == 2.5
    for text, cause in (('{"t": [1, 2]}', "has 2 values"), ('{"t": true}', "true is not"), ('{"t": null}', "is null")):
        with pytest.raises(ValueError, match=cause):
            metric(text, key="t", file="r")


@pytest.mark.parametrize(
    ("take", "reference"),
    [
        *((name, getattr(np, name)) for name in ("median", "mean", "min", "max", "sum")),
        ("p99.9", lambda values: np.percentile(values, 99.9)),
        ("p100", max),
        ("first", lambda values: values[0]),
        (None, lambda values: values[-1]),
    ],
)
def test_take_sees_every_sample(take, reference):
    rng = random.Random(1)
    values = [float(f"{10 ** rng.uniform(-6, 7):g}") for _ in range(2500)]
    text = "".join(f"step {step} time {value:g} s\n" for step, value in enumerate(values))
    found = metric(text, pattern=r"time ([\d.]+) s", skip=4, take=take)
    assert math.isclose(found.value, reference(values[4:]), rel_tol=1e-12)
    assert (found.samples, found.sample_step, found.skipped) == (tuple(values[::3]), 3, 2)


def test_a_series_with_gaps():
    assert metric("t=nan\nt=1\nt=1.0\nt=1.5\n", pattern=r"t=(\d+)", skip=1, take="sum").value == 3.5
    with pytest.raises(ValueError, match="nan"):
        metric("loss 1 step 1\nloss nan step 2\nloss 1 step 3\n", pattern=r"loss.*?([\d.]+)", take="median")
    with pytest.raises(ValueError, match="2 samples, and 'skip' leaves none"):
        metric("t=1\nt=2\n", pattern=r"t=(\d+)", skip=2)


def test_formulas():
    given = [
        Measurement(metric="t", value=2, row={"size": 8}, resolution=0.5),
        Measurement(metric="t", value=4, row={"size": 32}),
        Measurement(metric="u", value=3, each=(2, 4)),
    ]

    def values(**formulas):
        wanted = [WantedMetric(name=name, formula=text, axes=(("n", "1k"),)) for name, text in formulas.items()]
        return with_formulas(given, wanted)[len(given) :]

    rate, twice = values(twice="2 * rate", rate="size / t")[::2]
    assert (rate.value, rate.row, rate.resolution, twice.value) == (4, {"size": 8}, pytest.approx(0.8), 8)
    assert [(found.each, found.row) for found in values(rate="n / u")] == [((500, 250), {})]
    for formulas, cause in (({"a": "1 / (size - 8)"}, "size=8: .* by zero"), ({"a": "b", "b": "a"}, "circle")):
        with pytest.raises(ValueError, match=cause):
            values(**formulas)
