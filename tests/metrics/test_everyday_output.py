"""Output as training loops and well-known tools print it, read with the first pattern that comes to mind."""

import pytest
from support.tables import metric, rows

from warpsweep.metrics.marks import name_of
from warpsweep.metrics.patterns import match_last

FIO = """\
  read: IOPS=4946, BW=19.3MiB/s (20.3MB/s)(4096KiB/207msec)
    clat (usec): min=53, max=7978, avg=200.95, stdev=651.87
    clat percentiles ({}):
     |  1.00th=[   55],  5.00th=[   57], 10.00th=[   60], 20.00th=[   62],
     | 70.00th=[   76], 80.00th=[   82], 90.00th=[  121], 95.00th=[  545],
     | 99.00th=[ 3720], 99.50th=[ 4293], 99.90th=[ 7439], 99.95th=[ 7963],
  cpu          : usr=0.00%, sys=17.48%, ctx=1023, majf=0, minf=10
"""
P99 = r"99.00th=\[\s*(\d+)\]"
TITAN = "step: 10  loss:  7.1234  memory: 42.1GiB(44.3%)  tps: 6,123  tflops: 354.61"
STEPS = "".join(f"10:00:0{n},123 INFO step {n} | loss 2.{n}00 | time 0.08{n} | tok/s 12,34{n}\n" for n in range(1, 6))
GO = "BenchmarkCopy-8   1000   1234 ns/op   56 B/op   2 allocs/op"
IPERF = "[  5]   0.00-10.00  sec  1.10 GBytes   941 Mbits/sec    0             sender"
TABLE = r"^\s*(?P<size>\d+)\s+(?P<time>\S+)$"


@pytest.mark.parametrize("take", [None, "last"])
@pytest.mark.parametrize(
    ("text", "pattern", "unit", "value"),
    [
        (FIO.format("usec"), P99, "us", 3720),
        (FIO.format("nsec"), P99, "us", 3.72),
        (FIO.format("nsec"), r"ctx=(\d+)", "us", 1023),
        ("Latency (ms):\n  read:\n    tail: 12\n", r"tail: (\S+)", "s", 0.012),
        ("Latency (ms)\n------\n  tail = 12\n", r"tail = (\S+)", "s", 0.012),
        ("Latency (ms):\np50: 1\np99: 12\n", r"p99: (\S+)", "s", 0.012),
        ("Latency (ms):\n  rate: 12\n", r"rate: (\S+)", "GB/s", 12),
        ("Latency (ms):\n  tail: 3\nSetup:\n  total: 12\n", r"total: (\S+)", "s", 12),
        # A word that names the next number.
        ("step 5 fwd 0.012 ms/step 84", r"fwd (\S+)", "s", 0.012),
        ("step 5 fwd 0.012 ms/step 84 tok/s 3047", r"fwd (\S+)", "s", 0.012),
        ("step 5 fwd 0.012 ms/step 84", r"ms/step (\S+)", "s", 0.084),
        ("step 5 data_ms 12.0 ms/step 84", r"data_ms (\S+)", "s", 0.012),
        *(("step_time 0.084 samples/s 3047", rf"step_time (\S+){end}", "s", 0.084) for end in ("", " samples")),
        *((f"{start}tokens/s 3047 ms/step 84", r"tokens/s (\S+)", "tokens/s", 3047) for start in ("", "step 5 ")),
        ("| lr 5.00 | ms/batch 31.25 | loss 8.1", r"ms/batch (\S+)", "s", 0.03125),
        ("step 1 | ms 84.0 | loss 2", r"ms (\S+)", "s", 0.084),
        ("step 1 tps 6123 tflops 354.6", r"tps (\S+)", "tokens/s", 6123),
        ("step 1 loss 2.5 ms 84.0", r"loss (\S+)", "", 2.5),
        ("step: 5 fwd: 0.012 ms/step: 84", r"fwd: (\S+)", "s", 0.012),
        *((f"step 5{gap}loss 0.31{gap}ms/batch 84", r"batch (\S+)", "s", 0.084) for gap in (" ", "  ", "\t")),
        ("10:00:01 ms 84.0", r"ms (\S+)", "s", 0.084),
        ("step 1 ms 84.0", r"ms (\S+)", "s", 0.084),
        # And one that does not.
        (GO, r"(\d+) ns/op", "us", 1.234),
        (GO, r"(\d+) B/op", "kB", 0.056),
        (IPERF, r"Bytes +(\S+)", "Gbit/s", 0.941),
        ("step 5 fwd 12 ms/step 84 MB", r"fwd (\S+)", "s", 0.012),
        ("copy 1500 MB/s 95%", r"copy (\S+)", "GB/s", 1.5),
        ("copy 1500 MB/s 3", r"copy (\S+) MB/s", "GB/s", 1.5),
        ("fwd 12 ms/step 84", r"fwd (\S+\s+ms/step)", "s", 0.012),
        ("BM_copy 12 ns 11 ns 5000", r"copy (\S+)", "us", 0.012),
        *(("Rate: 12.5 Mpps", r": (\S+)", unit, 12.5e6) for unit in ("packets/s", "1/s", "pps")),
        ("Rate: 12.5 M pps", r": (\S+)", "1/s", 12.5e6),
        ("Rate: 900 kpps", r": (\S+)", "Mpps", 0.9),
        ("Rate: 1.5 kqps", r": (\S+)", "queries/s", 1500),
        (TITAN, r"memory: (\S+)", "GiB", 42.1),
        ("Transfer/sec:     1.25GB", r"sec:\s+(\S+)", "MB/s", 1250),
        ("Transfer/sec:     1.25GB", r"sec:\s+(\S+)", "MB", 1250),
        ("sha256    986711.77k", r"sha256\s+(\S+)", "kB/s", 986711.77),
        ("B.lat  avgt  25  12.500 \u00b1  0.345  us/op", r"avgt +25 +(\S+)", "ms", 0.0125),
        ("  3460.5 \u00b1(99.9%) 12.345 ops/ms [Average]", r"^ +(\S+)", "ops/s", 3460500),
        (" Mop/s total     =    5678.90", r"= +(\S+)", "Gop/s", 5.6789),
        ("    Latency   635.5us    0.89ms\n  Latency Distribution", r"Latency\s+(\S+)", "ms", 0.6355),
        # Commas.
        *((TITAN, rf"tps: {group}", "tokens/s", 6123) for group in (r"(\S+)", r"([\d,]+)")),
        (STEPS, r"tok/s (\S+)", "", 12345),
        ("tps: 1,000,123\ntps: 6,123", r"tps: (\S+)", "", 6123),
        ("tokens: 1,000,123 tps: 6,123", r"tps: (\S+)", "", 6123),
        ("tps: 6,123", r"(?#thousands)tps: (\S+)", "", 6123),
        ("6,123 tps", r"(?#thousands)(\S+) tps", "", 6123),
        ("loss 0.25\nZeit: 6,123", r"(?#decimal comma)Zeit: (\S+)", "", 6.123),
        # Sentences.
        (STEPS + "WARNING: loss scale reduced to 32768", r"loss (\S+)", "", 2.5),
        (STEPS + "WARNING: loss scale=32768", r"loss (\S+)", "", 2.5),
        (STEPS + "Restoring best loss checkpoint", r"loss (\S+)", "", 2.5),
        (STEPS + "saving, this takes time to write\n" + STEPS, r"time (\S+)", "s", 0.085),
        ("loss 2.5\nloss scale reduced to 32768", r"loss (\S+)", "", 2.5),
        ("copy 12 GB/s\nAll results are in GB/s", r"(\S+) GB/s", "", 12),
    ],
)
def test_the_value(text, pattern, unit, value, take):
    assert metric(text, pattern=pattern, unit=unit, take=take).value == value


def test_a_title_keeps_runs_apart_without_a_unit():
    assert [name_of(match_last(P99, FIO.format(unit)).unit) for unit in ("usec", "nsec")] == ["us", "ns"]
    assert metric(FIO.format("usec") + FIO.format("nsec"), pattern=P99, take="min").value == 3.72


@pytest.mark.parametrize("take", [None, "median"])
@pytest.mark.parametrize(
    ("text", "pattern", "unit", "cause"),
    [
        ("fwd 0.012 ms/step 84", r"fwd (\S+)", "s", "or the name of the number after it"),
        ("step 5 fwd 0.012 ms 84", r"fwd (\S+)", "s", "or the name of the number after it"),
        ("gpu 0 copy 1500 MB/s 3", r"copy (\S+)", "GB/s", "or the name of the number after it"),
        ("speed 2.5 s/it 84", r"speed (\S+)", "it/s", "cannot be converted"),
        ("sha256    986711.77k", r"sha256\s+(\S+)", "MB/s", "such as kB/s"),
        *(
            (f"{other}\nZeit: 6,123 s", r"Zeit: (\S+)", "s", r"\(\?#thousands\)")
            for other in (
                "",
                "Solver 2.1",
                "version: 0.25",
                "n = 2.900",
                "a 0.25 b 0,5",
                "loss 0.25",
                "Start-Zeit: 0.5",
            )
        ),
        *((f"{start} Zeit: 6,123 s", r"Zeit: (\S+)", "s", "ambiguous") for start in ("[  12.50]", "CUDA 12.4")),
        *(
            (STEPS + last, r"loss (\S+)", "", "finite|no number")
            for last in ("final loss nan", "loss failed", "loss N/A", "the loss is NaN", "loss nan\nbest loss so far")
        ),
        ("step 1 loss 2 lr 3\nstep 2 loss oops lr 3", r"loss (\S+)", "", "finite"),
        ("step 1 loss 2\nfinal loss is 1.5", r"loss (\S+)", "", "finite"),
        ("loss: 2\nfinal loss: unstable", r"loss: (\S+)", "", "finite"),
    ],
)
def test_what_is_unclear_fails(text, pattern, unit, cause, take):
    with pytest.raises(ValueError, match=cause):
        metric(text, pattern=pattern, unit=unit, take=take)


def test_a_total_is_no_step():
    text = STEPS + "Total training time 12.5 s\n"
    for take in ("mean", "sum", "max", "p99"):
        with pytest.raises(ValueError, match=r"Total training time 12\.5 s.* is unlike the others"):
            metric(text, pattern=r"time (\S+)", take=take)
    assert metric(text, pattern=r"\| time (\S+)", take="max").value == 0.085
    assert metric(text, pattern=r".*?time (\S+)", take="max").value == 12.5
    assert metric(text, pattern=r"time (\S+)", take="min").value == 0.081
    assert metric(text, pattern=r"time (\S+)", take="median").value == pytest.approx(0.0835)
    with pytest.raises(ValueError, match="eval time 3"):
        metric("step 1 time 0.08\neval time 3\n" * 5, pattern=r"time (\S+)", take="median")
    assert metric("conv time 1\nrelu time 2\npool time 4", pattern=r"time (\S+)", take="sum").value == 7
    assert metric("times: t=5 t=1 t=1 t=1", pattern=r"t=(\S+)", take="sum").value == 8


@pytest.mark.parametrize(
    "text",
    [
        "size   time   bw\n(B)    (us)   (GB/s)\n16     1500    3\n32     2500    4\n",
        "# size   kind   time\n#  [B]          [us]\n    16      a   1500\n    32      b   2500\n",
        "size time\nB us\n---- ----\n16 1500\n32 2500\n",
        "size   time\n16     1.5\n\n32     2.5\n",
        "size   time\n16     1.5\n\nWARNING: slow\n32     2.5\n",
        "size   time\n16     1.5\n32     2.5\n\nranks  speedup\n2      1.9\n",
        "size   time\n16     1.5\n32     2.5\n\nsummary\n2   passed\n\nTotal  4.0\n1 2 3\n",
        "size   time\n16     1.5 <- best\n32     2.5 *\n",
        "  size   time\n  16     1.5\n* 32     2.5\n",
        "size   time\n16     1.5*\n32     2.5\n2 warnings\n",
        "size   time\n16     1.5\n2026-01-02 10:00:01 INFO half done\n32     2500 us\n",
        "size   time\n16     1500 us\n32     2.5 ms\n",
        "size   time\n16     1.5 \u00b1 0.1\n32     2500 +/- 20 us\n",
        "size   time\n16     1.5 ms \u00b1 20 us\n32     2.5\u00b10.2\n",
        "   size  time\n0    16   1.5\n1    32   2.5\n",
        "   size  time  Torch eager\n0  16.0   1.5          3.0\n1  32.0   2.5          4.0\n",
        "size    time   note\n16      1.5\n32      2.5    spilled\n",
        "size time note\n16 1.5 spilled\n32 2500 us\n",
        "size   other   time\n16             1.5\n32     7       2.5\n",
        "| size | time | note |\n|---|---|---|\n| 16   | 1.5  |      |\n| 32   | 2.5  | very slow |\n",
        "kind      on    as    size   time\nbig copy  cpu   f32   16     1.5\nadd       gpu   f16   32     2.5\n",
        "size time (us) bw\n16 1,500 0.5\n32 2,500 0.25\n",
    ],
)
def test_every_row_under_a_header_is_read(text):
    found = rows(text, header=r"size.*time", metrics={"time": {"unit": "ms"}})
    assert found == {("time", 16): 1.5, ("time", 32): 2.5}


@pytest.mark.parametrize(
    "row", ["32     OOM", "32 hangs", "32     2.5 FAILED", "32     2.5  7", "\n32 OOM", "\n32 2.5 7"]
)
def test_a_row_that_does_not_fit_is_not_dropped(row):
    with pytest.raises(ValueError, match=r"finite|failure|does not fit"):
        rows(f"size   time\n16     1.5\n{row}\n64     4.5\n", header="^size", metrics={"time": {}})


def test_a_count_beside_a_table_is_no_row():
    text = "8 GPUs\nsize   time\n16     1.5\n32     2.5\n2 warnings\n"
    assert rows(text, pattern=TABLE) == {("time", 16): 1.5, ("time", 32): 2.5}
    for table in ("16 1.5\n32 hangs\n64 2", "16 1.5\n32 OOM", "16   1.5\n32   hangs"):
        with pytest.raises(ValueError, match="finite"):
            rows(table, pattern=TABLE)


@pytest.mark.parametrize("row", ["32  2.5 *", "32  2500 us"])
def test_a_pattern_does_not_pass_over_a_longer_row(row):
    text, in_ms = f"16  1.5\n{row}\n", {"time": {"unit": "ms"}}
    with pytest.raises(ValueError, match="Leave out its"):
        rows(text, pattern=TABLE)
    assert rows(text, pattern=TABLE[:-1], metrics=in_ms) == {("time", 16): 1.5, ("time", 32): 2.5}
