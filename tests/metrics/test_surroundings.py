"""What stands around a number, or in its place, changes what it means."""

import random

import pytest
from support.tables import metric, rows

T, TIME = r"t=([\d.]+)", r"time: ([\d.]+)"
LAZY = r"time.*?([\d.]+)"
TABLE = r"^\s*(?P<size>\d+)\s+(?P<t>[\d.]+)$"
PING = "rtt min/avg/max/mdev = 0.031/0.045/0.062/0.011 ms"
FIO = "     lat (usec): min=2, max=300, avg= 5.25, stdev= 1.10"
STREAM = "Function    Best Rate MB/s  Avg time\nCopy:           12500.0     0.013\nTriad:          11000.0     0.022\n"
NCCL = (
    "#       size         count      type     time   algbw\n"
    "#        (B)    (elements)               (us)  (GB/s)\n"
    "           8             2     float    25.00    0.50\n"
)
TENSOR = "loss tensor(0.25, device='cuda:0', dtype=torch.float16, grad_fn=<MeanBackward0>)"


@pytest.mark.parametrize("take", [None, "last", "median"])
@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        *((T, f"t=1.5\nt={said}") for said in ("failed", "FAILED (3)", "", "-", "?", "oops", "<nil>", "<0.001")),
        (T, "t=1.5\nt=\nbye"),
        (T, "warm-up: t=1.5\nresult: t=N/A"),
        (T, "n=1 t=1.5 ms\nn=2 t=error: out of memory"),
        (T, "n=1 t=1.5 u=3\nn=2 t= u=4"),
        (TIME, "time: 1.5 s\ntime: CUDA out of memory"),
        (TIME, "time: 1.5 s\ntime:  s"),
        (TIME, "[10:00:01] time: 1.5\n[10:00:02] time: \n"),
        (r"took ([\d.]+) ms", "took 1.5 ms\ntook unknown ms"),
        (r"time \(ms\): *([\d.]+)", "time (ms): 1.5\ntime (ms): timed out"),
        (r"([\d.]+) GB/s", "copy 1: 12.5 GB/s\ncopy 2: FAILED"),
        (r"^\d+ +([\d.]+)$", "8 1.5\n16 OOM"),
        (r"loss: ([\d.]+)", "loss: 1.5\nfinal loss: nan"),
        (r"loss=([\d.]+)", "loss=1.5\nloss=tensor(nan)"),
    ],
)
def test_a_line_without_its_number_is_not_passed_over(pattern, text, take):
    with pytest.raises(ValueError, match=r"has no number|not (a|one) finite"):
        metric(text, pattern=pattern, take=take)


@pytest.mark.parametrize("take", [None, "median"])
@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (TIME, "time: measured in ms\ntime: 1.5\ntime: measured in ms"),
        (TIME, "time: wall\ntime: 1.5"),
        (TIME, "time: 1.5\ntime: seconds"),
        (TIME, "time: 1.5\ntime: done"),
        (TIME, "time: 1.5\ntime:\n  user 3"),
        (TIME, "time: 1.5\nend time: Wed Dec 30"),
        (TIME, "time: 1.5\ntime: error bars are one sigma"),
        (T, "t=1.5\nlimit=none dt=auto result=failed"),
        (r"epoch ([\d.]+)", "epoch 1.5\nepoch checkpoint\nepoch - summary"),
        (r"took ([\d.]+)", "took 1.5\ntook - as expected - long"),
        (r"([\d.]+) GB/s", "INFO: 1.5 GB/s\nINFO: bye\nINFO: failed to remove a file\nINFO: "),
        (r"Test ([\d.]+)", "Test 1.5\nTest error: 0.01\nTest failed: 0"),
        (r"gpu0 t=([\d.]+)", "gpu0 t=1.5\ngpu1 t=failed"),
    ],
)
def test_headings_and_prose_are_no_missing_values(pattern, text, take):
    assert metric(text, pattern=pattern, take=take).value == 1.5


def test_a_failed_sample_may_be_skipped():
    assert metric("t=failed\nt=1\nt=3", pattern=T, skip=1, take="mean").value == 2


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("8 1.5\n16 FAILED\n32 2", {"pattern": TABLE}),
        ("size t\n8 OOM\n16 2", {"pattern": TABLE}),
        ("8 1.5\n16 CUDA error: out of memory", {"pattern": TABLE}),
        ("copy 1.5\nadd (failed)", {"pattern": r"^(?P<size>\w+) (?P<t>[\d.]+)$"}),
        ("n=8 t=1.5\nlog\nn=16 t=timeout\nlog", {"pattern": r"n=(?P<size>\d+) t=(?P<t>[\d.]+)"}),
        ("8 1.5 3\n16 2.5 ERR", {"pattern": r"(?P<size>\d+) (?P<t>[\d.]+) (?P<u>\d+)"}),
        ("8 1.5 3\n16 FAILED", {"pattern": r"(?P<size>\d+) (?P<t>\S+) (?P<u>\S+)"}),
        ("size t u\n8 1.5 3\n16 FAILED", {"header": "^size"}),
        ("size t u\ncopy 1.5 3\nadd FAILED FAILED", {"header": "^size"}),
    ],
)
def test_a_failed_row_is_not_dropped(text, keys):
    with pytest.raises(ValueError, match=r"has no number|has a failure"):
        rows(text, **keys)


@pytest.mark.parametrize(
    "line", ["0 failed", "1 rows", "16 skipped", "max error 1e-7", "no error", "\n3 failed attempts to log in"]
)
@pytest.mark.parametrize("keys", [{"pattern": r"^(?P<size>\w+) (?P<t>[\d.]+) (?P<u>\d+)$"}, {"header": "^size"}])
def test_other_lines_are_no_failed_rows(line, keys):
    text = f"size t u\n8 1.5 2\n{line}\n".replace("max error", "the max error")
    assert rows(text, **keys) == {("t", 8): 1.5, ("u", 8): 2}


@pytest.mark.parametrize(
    ("pattern", "text", "value"),
    [
        (T, "t=10.5\nt= 9.5", 9.5),
        (r"loss: (\d+)", "step 1 loss: 10\nstep 2 loss:  9", 9),
        (r"([\d.]+)$", " 1.2340E+00-5.6780E-01", -0.5678),
        (T, "t=1s 200ms 30us", 1.20003),
        (T, "t=12ms 345us 678ns", 0.012345678),
        (T, "t=1 m 2 s", 62),
        (T, "t=1.5 million", 1.5e6),
        (r"t=(\S+)", "t=2 Billion rows", 2e9),
        (r"([\d.]+) rows", "9 rows\n1.5 million rows", 1.5e6),
        (r"([\d.]+) \w+", "1.5 million rows", 1.5e6),
        (r"([\d.]+) million", "1.5 million rows", 1.5),
        (r"([\d.]+) [mb]illion", "1.5 billion rows", 1.5e9),
        (r"params: ([\d.]+)", "params: 1.5B", 1.5e9),
        (r"([\d.]+)B params", "1.5B params", 1.5),
        (T, "t=1.5 millionths", 1.5),
        *((T, f"t=1.5{power}", 0.0015) for power in ("\u00d710\u207b\u00b3", " * 10**-3", " X 10^(-3)", " e-3")),
        (r"(\S+) s", "took 1.5 x 10^3 s", 1500),
        *((r"([\d.]+) ms", f"{start}1.5 ms", 1.5) for start in ("a -> ", "a => ", "> ", ">>> ", "<td>", "[0]> ")),
        (r"([\d.]+) ms", "<1.5 ms>", 1.5),
        (r"limit < ([\d.]+)", "limit < 1.5", 1.5),
        (r"([\d:]+),", "5/9 [00:10<01:30, 2it/s]", 90),
        (r"t=(\d+)/", "t=1/2", 1),
        (r"t=\d+/(\d+)", "t=1/2", 2),
        (r"Epoch (\d+)", "Epoch 3/10", 3),
        (r"solved: (\d+)", "solved: 45/50", 45),
        (r"t=(\d+)", "t=9/10 passed", 9),
        (r"max: (\d+)", "avg/max: 3/10", 3),
        (r"2\^(\d+)", "n=2^10", 10),
        (r"gpu(\d+)", "on gpu3", 3),
        (r"speedup.*?(\d+)", "speedup x3", 3),
        *((pattern, "loss np.float64(0.25)", 0.25) for pattern in (r"loss (\S+)", r"loss.*?([\d.]+)", r"\((\S+)\)")),
        *((pattern, TENSOR, 0.25) for pattern in (r"loss (\S+)", r"loss (.*)", r"loss.*(\d)", r"loss ([\d.]+)")),
        (r"cuda:(\d)", TENSOR, 0),
        (r"tensor\(([\d.]+)", "tensor([1.5])\ntensor(0.25)", 0.25),
        (r"t=(\S+)", "t=tensor([2.5000e-01]),", 0.25),
        (r"t=(\S+)", "t=tensor(3.)", 3),
        (r"t=(\S+)", "t=Array(-0.25, dtype=float32)", -0.25),
        (r"t=(\S+)", "t=tf.Tensor(0.25, shape=(), dtype=float32)", 0.25),
        (r"'t': (\S+)", "{'t': np.float32(0.25), 'u': np.int64(3)}", 0.25),
        (r"t=(\S+)", "t=Decimal('0.25')", 0.25),
    ],
)
@pytest.mark.parametrize("take", [None, "last"])
def test_the_value(pattern, text, value, take):
    assert metric(text, pattern=pattern, take=take).value == value


@pytest.mark.parametrize(
    ("pattern", "text", "cause"),
    [
        *((LAZY, f"time{bound}100", "only a bound") for bound in (" <", ": < ", "=>", ": >", " >= ", ">", " \u2264 ")),
        (r"([\d.]+) ms", "less than 1 ms", "only a bound"),
        (r"([\d.]+) fps", ">100 fps", "only a bound"),
        (T, "t=1/2", "may be a fraction"),
        (r"(\d+) s", "took 1/2 s", "may be a fraction"),
        (T, "t=1\u00bd", "only a part"),
        (T, "t=2^10", "only a part"),
        (T, "t=1.5+2j", "only a part"),
        (r"(\d+) items", "10**6 items", "only a part"),
        (LAZY, "time p99: 1.5", "the name 'p99'"),
        (r"time.*([\d.]+)", "time 1.5 ms on H100", "the name 'H100'"),
        (r"t=(\S+)", "t=tensor([0.25, 0.5])", "not one finite"),
        (LAZY, "time np.float64(nan)", "not one finite"),
    ],
)
def test_what_is_no_value(pattern, text, cause):
    with pytest.raises(ValueError, match=cause):
        metric(text, pattern=pattern)


@pytest.mark.parametrize(
    ("pattern", "text", "unit", "value"),
    [
        *((LAZY, f"time{label}12", "s", 0.012) for label in (" (ms): ", "[ms] = ", " in ms: ", "_ms=", "/ms ", "Ms: ")),
        (r"\. (\d+)", "time (avg, msec) ..... 12", "s", 0.012),
        (LAZY, "time(s): 12", "ms", 12000),
        (r": (\S+)", "GFLOP/s: 1500", "TFLOP/s", 1.5),
        (r"=(\S+)", "bytes_per_second=2e9", "GB/s", 2),
        (r"avg= *([\d.]+)", FIO, "ms", 0.00525),
        (r"avg: +(\S+)", "Latency (ms):\n   min:  1.0\n   avg:  2.5", "s", 0.0025),
        (r"size.*: (\d+)", "Maximum resident set size (kbytes): 2048", "MiB", 2),
        (r"= [\d.]+/([\d.]+)", PING, "us", 45),
        (r"= ([\d.]+)", PING, "us", 31),
        (r"\(([\d.]+)", "t = (12 \u00b1 1) ms", "s", 0.012),
        (r"Triad: +(\S+)", STREAM, "GB/s", 11),
        (r"float +(\S+)", NCCL, "ms", 0.025),
        (r"^\| 8 \| (\S+)", "| size | time (ms) |\n|---|---|\n| 4 | 6 |\n| 8 | 12 |", "s", 0.012),
        (r"^8,(\S+)", "size,time_ms\n8,12.5", "s", 0.0125),
        *((T, f"t=1500 {unit}", "s", 1.5) for unit in ("MS", "mS", "msec", "Msec", "mseconds")),
        *((T, f"t=12{rest}", "s", 0.012) for rest in (" milli-seconds", " ms/full_step", "-15 ms", " +- 2% ms")),
        *((r"Duration\D+(\d+)", f"Duration{cells}", "s", 0.012) for cells in ("   msecond   12", " | 12 | ms |")),
        (r'"t": (\d+)', '{"t": 12, "unit": "ms"}', "s", 0.012),
        (r": ([\d.]+)", "Zeit (ms): 12,5", "s", 0.0125),
        (r"(\d+)maxres", "(0avgtext+0avgdata 2048maxresident)k", "MiB", 2),
        (T, "t=1500 MLUPS", "GLUPS", 1.5),
        (T, "t=250 W", "w", 250),
        (T, "t=2 S", "ms", 2000),
        (T, "t=1500 mb", "GB", 1.5),
        (T, "t=1500 mb", "MiB", 1500),
        (T, "t=2048 mib", "GiB", 2),
        (T, "t=12 gb/s", "GB/s", 12),
        (T, "t=1500 mW", "W", 1.5),
        (T, "t=1.5 kJ", "J", 1500),
        (T, "t=1 kWh", "MJ", 3.6),
        *((T, f"t=1500 {unit}", "TFLOP/s", 1.5) for unit in ("GFLOP/s", "gflop/s", "GFlops", "GFLOP/S")),
        *((T, f"t=1410 {unit}", "GHz", 1.41) for unit in ("MHz", "mhz", "MHZ")),
        (T, "t=1.5 M tokens/s", "tokens/s", 1.5e6),
        (T, "t=1.5 million tokens/s", "million tokens/s", 1.5),
        (T, "t=1.5 million", "M", 1.5),
        (T, "t=7B params", "B", 7),
        (r"(\S+) ms", "took tensor(12., device='cuda:0') ms", "s", 0.012),
        # Words that only look like the number's unit.
        (r": (\S+)", "iteration(s): 12", "ms", 12),
        (r": (\S+)", "latency (min): 12", "ms", 12),
        (r": (\S+)", "second: 12", "ms", 12),
        (r": (\S+)", "time for 4 MB: 12", "s", 12),
        (r": (\S+)", "time per GB: 12", "s", 12),
        (r": (\S+)", "read_bytes: 12", "s", 12),
        (r": (\S+)", "time (ms): 12 s", "s", 12),
        (r": (\S+)", "time (ms): 12", "ticks", 12),
        (r": (\S+)", "time (ms): 12", "", 12),
        (r"=(\S+)", "bw_gbps=12", "GB/s", 12),
        (r"=(\S+)", "tokens_s=12", "tokens/s", 12),
        (r"ms (\S+)", "3 ms 12", "s", 12),
        (r"^8 (\S+)", "size time(ms)\n4 6\nend of 1 table\n8 12", "s", 12),
    ],
)
@pytest.mark.parametrize("take", [None, "last"])
def test_a_unit_elsewhere_or_in_another_spelling(pattern, text, unit, value, take):
    assert metric(text, pattern=pattern, unit=unit, take=take).value == value


@pytest.mark.parametrize(
    ("text", "unit", "cause"),
    [
        ("time (ms): 12", "GB/s", "cannot be converted"),
        ("time (min): 12", "s", "minutes or a minimum"),
        ("rate: 12 mbps", "GB/s", "ambiguous"),
        ("size: 12 mb", "GiB", "ambiguous"),
        ("power: 12 W", "J", "cannot be converted"),
    ],
)
def test_a_unit_that_contradicts_the_metrics(text, unit, cause):
    with pytest.raises(ValueError, match=cause):
        metric(text, pattern=r": (\S+)", unit=unit)


def test_padded_rows_are_kept():
    found = rows("n= 8 t= 9.5\nn=16 t=19.5\nn=32 t= 7.5", pattern=r"n=(?P<size>\d+) t=(?P<t>[\d.]+)")
    assert found == {("t", 8): 9.5, ("t", 16): 19.5, ("t", 32): 7.5}


def test_units_in_keys_and_headings():
    in_s = {"t": {"unit": "s"}}
    assert metric('{"stats": {"time_ms": 12}}', key="stats.time_ms", unit="s").value == 0.012
    assert metric('{"latency_ms": {"p99": 12}}', key="latency_ms.p99", unit="s").value == 0.012
    assert metric("n,time_ms\n1,12", key="time_ms", file="a.csv", unit="s").value == 0.012
    assert metric("n,TIME (MS)\n1,12", key="time", file="a.csv", unit="s").value == 0.012
    assert metric("n,bw_Gbps\n1,80", key="bw_Gbps", file="a.csv", unit="GB/s").value == 10
    tables = "size  time (us)\n4  500\n8  900\n\nsize  time (ms)\n9  100\n"
    assert rows(tables, pattern=TABLE, metrics=in_s) == {("t", 4): 0.0005, ("t", 8): 0.0009, ("t", 9): 0.1}
    assert rows(tables, pattern=TABLE) == {("t", 4): 500, ("t", 8): 900, ("t", 9): 100_000}


@pytest.mark.parametrize("group", [r"([\d.]+)", r"(\S+)", r"(\d+)"])
def test_no_naive_pattern_misreads_a_random_time(group):
    rng = random.Random(group)
    layouts = (
        "time {n} {u}",
        "time: {n}{u}",
        "time ({u}): {n}",
        "time [{u}] = {n}",
        "time_{u}={n}",
        "time in {u}: {n}",
    )
    seconds = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "usec": 1e-6, "ms": 1e-3, "MS": 1e-3, "msec": 1e-3, "s": 1}
    for layout in layouts:
        for unit, factor in seconds.items():
            number = rng.choice(["{:.3f}", "{:.0f}", "{:.2e}"]).format(10 ** rng.uniform(0, 4))
            text = layout.format(n=number, u=unit)
            found = metric(text, pattern=rf"time\D*[ =]{group}", unit="s")
            assert found.value == pytest.approx(float(number) * factor, rel=1e-12), text
