import pytest
from support.tables import metric, rows

TOOK = r"took ([\d.]+) ms"


@pytest.mark.parametrize(
    ("text", "keys", "unit"),
    [
        ("step 1 took 900 ms\nstep 2 took 1.2 s", {"pattern": TOOK}, "s"),
        ("took 1.2 s\ntook 900 ms", {"pattern": TOOK, "take": "median"}, "s"),
        ("bw 900 MB/s\nbw 1.2 GB/s", {"pattern": r"(\S+) MB/s"}, "GB/s"),
        ("1/9 [00:00<00:01,  5.00it/s]\n9/9 [00:25<00:00,  2.50s/it]", {"pattern": r"([\d.]+)it/s"}, "s/it"),
    ],
)
def test_a_line_in_another_unit_is_not_passed_over(text, keys, unit):
    with pytest.raises(ValueError, match=f"which is in {unit}. Leave the unit out"):
        metric(text, **keys)


@pytest.mark.parametrize(
    ("text", "keys", "value"),
    [
        ("took 900 ms\ntook 1.2 s", {"pattern": r"took ([\d.]+)", "unit": "ms"}, 1200),
        ("took 900 ms\ntook 1.2 s", {"pattern": r"took ([\d.]+)(?=\s*ms)"}, 900),
        ("took 1.2 s\ntook 900 ms", {"pattern": TOOK}, 900),
        ("step took 900 ms\nall took 1.2 s", {"pattern": TOOK}, 900),
        ("n 8: 900 ms\nn 16: 1.2 s", {"pattern": r"n 8: (\S+) ms"}, 900),
        ("copy 900 ms\ncopy 1.2 GB/s", {"pattern": r"(\S+) ms"}, 900),
        ("t 900ms\nt 1.2s", {"pattern": r"t ([\d.]+)m?s", "take": "sum"}, 2100),
        ("t 59.0s\nt 1m1.0s\nt 1m2.0s", {"pattern": r"t ([\d.]+)s", "take": "median"}, 61),
        ("100/100 - 12s 120ms/step", {"pattern": r"(\d+)ms/step"}, 120),
        ("100/100 - 1m 5s 650ms/step", {"pattern": r"- (\d+)"}, 65),
        ("took 1 days 00:01:02.5", {"pattern": r"took (\S+)"}, 86462.5),
        ("1500 gflops", {"pattern": r"\d+", "unit": "TFLOP/s"}, 1.5),
        ('{"t": {"unit": "s", "value": 1.5}}', {"key": "t.value", "unit": "ms"}, 1500),
        ('{"real_time": 1.5, "n": 2, "time_unit": "s"}', {"key": "real_time", "unit": "ms"}, 1500),
        ('{"setup": 3, "t": 1.5, "unit": "s"}', {"key": "setup", "unit": "ms"}, 3),
        ("index, power.draw [W]\n0, 50.5 W", {"key": "power.draw [W]", "file": "a.csv"}, 50.5),
        ("i,t\n1,2.5\n2,\n", {"key": "t", "file": "a.csv"}, 2.5),
    ],
)
def test_the_value(text, keys, value):
    assert metric(text, **keys).value == value


@pytest.mark.parametrize(("unit", "values"), [("it/s", (0.4, 5)), ("s/it", (2.5, 0.2)), ("ms/it", (2500, 200))])
def test_tqdm_is_read_whichever_way_round_it_prints(unit, values):
    bars = "1/9 [00:02<00:20,  2.50s/it]\r9/9 [00:04<00:00,  5.00it/s]"
    assert metric(bars, pattern=r", +([\d.]+)", take="median", unit=unit).samples == pytest.approx(values)


@pytest.mark.parametrize(("printed", "unit"), [("2s/it", "samples/s"), ("5GB/s", "ms"), ("0.00it/s", "s/it")])
def test_only_the_same_items_are_inverted(printed, unit):
    with pytest.raises(ValueError, match=r"cannot be converted|has no value"):
        metric(f"speed {printed}", pattern=r"speed (\S+)", take="median", unit=unit)


@pytest.mark.parametrize(
    ("text", "file"), [('{"t": 1}\n{"t": null}\n{"u": 2}', "a.json"), ("i,t\n1,2.5\n2,N/A\n3,\n", "a.csv")]
)
def test_a_missing_last_value_does_not_fall_back_to_an_earlier_one(text, file):
    with pytest.raises(ValueError, match="the last value is"):
        metric(text, key="t", file=file, take="last")


def test_rows_with_a_field_for_the_unit():
    assert rows("size,t,unit\n8,1.5,ms\n16,900,us", file="a.csv") == {("t", 8): 1.5, ("t", 16): 0.9}
    assert rows("size,t,unit\na,1.5,ms\nb,9,GB/s", file="a.csv") == {("t", "a"): 1.5, ("t", "b"): 9}


def test_a_row_whose_label_has_an_exponent_is_kept():
    assert rows("n=10 t=2\nn=1e+06 t=3", pattern=r"n=(?P<size>\d+) t=(?P<t>\S+)") == {("t", 10): 2, ("t", 10**6): 3}


@pytest.mark.parametrize(
    ("text", "pattern", "cause"),
    [
        ("8 900 us\n16 1.2 ms", r"(?P<size>\d+) (?P<t>\S+) us", "which is in ms"),
        ("n=1,048,576 t=1", r"(?P<size>\d+) t=(?P<t>\S+)", "'1,048,576' is ambiguous"),
        ("512B 1\n4KB 2", r"(?P<size>\d+)\w* (?P<t>\S+)", "'size' is in B and in KB"),
    ],
)
def test_rows_are_neither_lost_nor_mislabelled(text, pattern, cause):
    with pytest.raises(ValueError, match=cause):
        rows(text, pattern=pattern)
