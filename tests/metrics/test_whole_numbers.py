import math
import random

import pytest

from warpsweep.metrics.matching import searching
from warpsweep.metrics.patterns import CUT_MARK, cut_notice, match_last, no_match, search
from warpsweep.text import readable

GNU_TIME = "\tElapsed (wall clock) time (h:mm:ss or m:ss): 1:02.50"
TQDM = "100%|####| 50/50 [01:30<00:00, 95.21it/s]"
DD = "104857600 bytes (105 MB, 100 MiB) copied, 0.0312 s, 3.4 GB/s"


def read(pattern, output):
    return match_last(pattern, readable(output.encode()))


@pytest.mark.parametrize(
    ("pattern", "output", "value", "unit"),
    [
        (r"([\d.]+) GB/s", "copy 1.25e+03 GB/s", 1250, "GB/s"),
        (r"([\d.]+) GB/s", "copy 1,250.5 GB/s", 1250.5, "GB/s"),
        (r"(\d+) ms", "took 12.345 ms", 12.345, "ms"),
        (r"([\d.]+) ms", "Zeit 12,5 ms", 12.5, "ms"),
        (r"([\d.]+) dB", "gain -3.5 dB", -3.5, "!dB"),
        (r"gain -?([\d.]+)", "gain -3.5", -3.5, ""),
        (r"time.*([\d.]+)", "time for the solve: 123.75", 123.75, ""),
        (r"Total.*(\d+\.\d+) s", "Total of 2 runs: 123.75 s", 123.75, "s"),
        (r"(\S+) GB/s", "rate=1\u202f250.5 GB/s", 1250.5, "GB/s"),
        (r"\s([\d.]+) GB/s", "rate=1\u2009250.5 GB/s", 1250.5, "GB/s"),
        (r"(\S+) ms", "p99=1.5 ms", 1.5, "ms"),
        (r"v=(\S+)", "v=\u22123.5", -3.5, ""),
        (r"v=\s*([\d.]+)", "v= 0.125D+03", 125, ""),
        (r"v=\s*([\d.]+)", "v= 0.1250-100", 0.125e-100, ""),
        (r"([\d.]+)e", "v=1.5e-3", 0.0015, ""),
        (r"v=(\d+)", "v=1_250_000", 1250000, ""),
        (r"v=(\d+)", "v=1'250.5", 1250.5, ""),
        (r"v=(\S+)", "v=12,34,567", 1234567, ""),
        (r"v=(\d+)", "v=1.234.567,5", 1234567.5, ""),
        (r"v=([\d.]+)", "v=1.5 x 10^3", 1500, ""),
        (r"(\d+) s", "took .5 s", 0.5, "s"),
        (r"v=([\d.]+),", "v=1,250.5, w=2", 1250.5, ""),
        (r"bw=(\d+)", "bw=10\b\b20\b\b30\b\b\n", 30, ""),
        (r"bw=(\d+)", "bw=10\x1b[2D20", 20, ""),
        (r"bw=(\d+)", "bw=12\x1b[2K\x1b[1G5 files", 12, ""),
        (r"bw=(\d+)", "bw=12\x1b[8C5", 12, ""),
        (r"[\d.]+(?= s)", "took 9.5e-05 s", 9.5e-5, "s"),
        # Suffixes.
        (r"rate: ([\d.]+)", "rate: 1.5k it/s", 1500, "it/s"),
        (r"([\d.]+) it/s", "rate: 1.5k it/s", 1500, "it/s"),
        (r"([\d.]+)\w* it/s", "rate: 1.5k it/s", 1500, "it/s"),
        (r"([\d.]+)[kM] it/s", "rate: 1.5k it/s", 1500, "it/s"),
        (r"([\d.]+)k it/s", "rate: 1.5k it/s", 1.5, "kit/s"),
        (r"IOPS=([\d.]+)", "read: IOPS=12.5k, BW=48.8MiB/s", 12500, "*k"),
        (r"size ([\d.]+)", "size 1.5kB", 1.5, "kB"),
        (r"n ([\d.]+)", "n 1.5 k", 1.5, "&k"),
        (r"n ([\d.]+)", "n 15keys", 15, ""),
        (r"n ([\d.]+)", "n 15m", 15, "!m"),
        # Durations.
        (r"([\d.]+)s", "real\t1m2.500s", 62.5, "s"),
        (r"real\s+([\d.]+)", "real\t1m2.500s", 62.5, "s"),
        (r"real\s+(\S+)", "real\t0m0,004s", 0.004, "s"),
        (r"took ([\d.]+)s", "took 5s\ntook 1h2m3s", 3723, "s"),
        (r"Wall time: (\d+)", "Wall time: 1min 2s", 62, "s"),
        (r"([\d.]+) seconds", "took 2 minutes and 3.5 seconds", 123.5, "s"),
        (r"ss\): ([\d.]+)", GNU_TIME, 62.5, "s"),
        (r"Elapsed.*:\s*([\d.:]+)", GNU_TIME, 62.5, "s"),
        (r"([\d.]+)elapsed", "0.00user 0.00system 1:02.50elapsed 0%CPU", 62.5, "s"),
        (r"took (\S+)", "took 1-02:03:04", 93784, "s"),
        (r"took (\d+)", "took 1 day, 2:03:04.5", 93784.5, "s"),
        (r"\[(\S+)<", TQDM, 90, "s"),
        # Separators that the pattern spells out.
        (r"\d+m([\d.]+)s", "real\t1m2.500s", 2.5, "s"),
        (r"(\d+)m", "real\t1m2.500s", 1, ""),
        (r"\d+:([\d.]+)", "took 1:02.50", 2.5, ""),
        (r"^(\d+),", "12,345,6", 12, ""),
        (r"^(\d+),", "12,345,678", 12, ""),
        (r",([\d.]+)$", "8,250.5", 250.5, ""),
        (r".*,([\d.]+)", "copy,8,250.5", 250.5, ""),
        (r"([^,]+)$", "8,250.5", 250.5, ""),
        (r"loss -([\d.]+)", "loss -3.5", 3.5, ""),
        (r"version (\d+)\.", "version 12.4.1", 12, ""),
        # Ordinary output.
        (r"([\d.]+) ms", "8 250.5 ms", 250.5, "ms"),
        (r"([\d.]+) ms", "run-3.5 ms", 3.5, "ms"),
        (r"(-?[\d.]+) ms", "10-20 ms", 20, "ms"),
        (r"([\d.]+) ms", "solve - 3.5 ms", 3.5, "ms"),
        (r"([\d.]+) ms", "solve ----3.5 ms", 3.5, "ms"),
        (r"([\d.]+) ms", "solve.......35 ms", 35, "ms"),
        (r"temp(-?\d+)", "temp-5", -5, ""),
        (r"([\d.]+)$", "8,1.5,2.5", 2.5, ""),
        (r"t=([\d.]+)", "t=1.5,2.5", 1.5, ""),
        (r"([\d.]+) GB/s", "gpu 0:45.2 GB/s", 45.2, "GB/s"),
        (r"t=(\S+)", "It was t=1.5.", 1.5, ""),
        (r"t=(\S+)", "t=1.234", 1.234, ""),
        (r"avg ([\d.]+)", "avg 5 min 3 s", 5, ""),
        (r"avg=([\d.]+)", "avg=5 min=3", 5, ""),
        (r"Total (\d+\.\d+)", "Total 1.5 s\nTotal 3 runs", 1.5, "s"),
        (r"([\d.]+) s", "took 1.5 s\n**** summary ****\ninfo s", 1.5, "s"),
        (r"([\d.]+)", "1.5\n********\nlimit: inf", 1.5, ""),
        (r"(?x) took \s (\d+)  # (the time)", "took 1.5 s", 1.5, "s"),
        (r"(?i)TOOK (?P<t>\d+) S", "took 2 s\ntook 1.5 s", 1.5, "s"),
        (r"([\d.]+)$", "fp16,250.5", 250.5, ""),
        (r"(\d+)$", "resnet50_224", 224, ""),
        (r"_(\d+)$", "n_1_250", 250, ""),
        (r"([\d.]+) ms", "gpu 0:45.2 ms", 45.2, "ms"),
        (r"loss (\S+)", "loss 2.5 tokens/s: 450", 2.5, ""),
        (r"a=(\S+)", "a=1,b=2.5", 1, ""),
        (r"error.*?([\d.]+)", "error (inf norm), L-inf, norm_inf: 1.5", 1.5, ""),
        (r"failed: (\d+)", "failed: 3\nfailed: none of the others", 3, ""),
        (r"t=(\S+)", "t=5. ms", 5, "ms"),
        # A last value in a spelling that the group cannot take.
        (r"time: ([\d.]+) s", "time: 0.02 s\ntime: 9e-05 s", 9e-5, "s"),
        (r"time: ([\d.]+) s", "time: 0.02 s\nlast time: -1,250.5 s", -1250.5, "s"),
        (r"loss (\d+\.\d+)", "step 1 loss 2.5\nstep 2 loss 2", 2, ""),
        (r"^([\d.]+)$", "2.5\n1e-3", 0.001, ""),
        # Units.
        (r"took (\S+)", "took 500ms", 500, "ms"),
        (r"took (.*)", "took 1.5 \u00b5s", 1.5, "\u00b5s"),
        (r"bw=(\S+)", "bw=5GB/s,", 5, "GB/s"),
        (r"use (\S+)", "use 45%", 45, "!%"),
        (r"copied, ([\d.]+)", DD, 0.0312, "s"),
        (r"s, ([\d.]+)", DD, 3.4, "GB/s"),
        (r"([\d.]+)it/s", TQDM, 95.21, "it/s"),
        (r"best of 5: (\S+)", "5000 loops, best of 5: 45.2 usec per loop", 45.2, "usec"),
        (r"\):\s+([\d.]+)", "  Time (mean \u00b1 \u03c3):     102.3 ms \u00b1   0.4 ms", 102.3, "ms"),
        (r"t=([\d.]+)", "t=12.3 \u00b1 0.4 ms", 12.3, "ms"),
        (r"passed in (\S+)", "=== 3 passed in 62.50s (0:01:02) ===", 62.5, "s"),
        (r"rate ([\d.]+)", "rate 5 MB per second", 5, "MB per second"),
        (r"n ([\d.]+)", "n 5 samples", 5, ""),
        (r"n ([\d.]+)", "n 5\ns", 5, ""),
    ],
)
def test_the_whole_number_is_read(pattern, output, value, unit):
    found = read(pattern, output)
    assert not isinstance(found, str), found
    assert (found.value, found.unit) == (value, unit)


@pytest.mark.parametrize(
    ("pattern", "output", "cause"),
    [
        (r"loss: ([\d.]+)", "loss: 2.5\nloss: nan", "'nan'"),
        (r"loss: ([\d.]+)", "loss: 2.5\nfinal loss: -Infinity", "'-Infinity'"),
        (r"loss: (\d\.\d{4})", "loss: 2.5000\nloss: -nan(ind)", "nan"),
        (r"([\d.]+) GB/s", "1 GB/s\ninf GB/s", "'inf'"),
        (r"([\d.]+)ms", "1ms\nNaNms", "'NaN'"),
        (r"(?<=loss=)[\d.]+", "loss=1\nloss=nan", "'nan'"),
        (r"loss.*?([\d.]+)", "loss 1 step 4\nloss nan step 5", "'nan'"),
        (r"([\d.]+)$", "loss 1\nloss nan", "'nan'"),
        (r"E=\s*([\d.]+)", "E= 1.5\nE=******", "'******'"),
        (r"t=([\d.]+)", "t=1\nt=1.#INF00", "not a finite"),
        (r"t=([\d.]+)", "t=1\nt=N/A", "'N/A'"),
        (r"(\S+) ms", "a=1,b=2.5 ms", "not a finite"),
        (r"result: (\S+)", "result: FAILED(1)", "not a finite"),
        (r"\((\d+)", "shape (8,128,256)", "one number or several"),
        (r"([\d.]+) GB/s", "copy,8,250.5 GB/s", "one number or several"),
        (r"t=(\d+)", "t=1,234", "ambiguous"),
        (r"(\d+)$", "size,ms\n1024,37", "one number or several"),
        (r"([\d.]+)$", "copy,8,250.5", "one number or several"),
        (r"t=(\d+)", "t=1:30", "ambiguous"),
        (r"with (\d+)", "with 4K pages", "ambiguous"),
        (r"t=(\d+)", "t=0x1F", "not a decimal"),
        (r"t=(\d+)", "t=1.2.3", "not a finite"),
        (r"t=(\S+)", "t=5m", "not a finite"),
        (r"t=(\S+)", "t=3/10", "not a finite"),
        (r"t=(\S+)", "t=<0.001", "not a finite"),
        (r"t=(\d)", "t=1e999", "not a finite"),
        (r"t=(\d)?", "t=", "not a finite"),
        (r"t=.*(\d)", "t=" + "0" * 999 + "1" * 100, "too many digits"),
    ],
)
def test_what_is_unclear_is_refused(pattern, output, cause):
    assert cause in read(pattern, output)


def test_nothing_matches():
    assert read(r"t=(\d+)", "u=1 nan ****") == no_match(r"t=(\d+)")


@pytest.mark.parametrize(
    ("printed", "resolution"), [("12", 1), ("1.250", 0.001), ("1.25e+03", 10), ("1.5k", 100), ("1m2.50s", 0.01)]
)
def test_resolution(printed, resolution):
    assert read(r"t=(\d)", f"t={printed}").resolution == resolution


@pytest.mark.parametrize(
    ("output", "has_others"),
    [
        ("t=1", False),
        ("t=time t=1.0 t=1", False),
        ("t=2 t=1", True),
        ("t=1ms t=1s", True),
        pytest.param("t=2\n" + "filler\n" * 100_000 + "t=1", True, id="far apart"),
    ],
)
def test_other_values(output, has_others):
    assert read(r"t=(\S+)", output).has_other_values is has_others


def test_a_match_before_a_cut_is_refused():
    cut = cut_notice(1_234_567)
    assert CUT_MARK.fullmatch(cut)
    assert "lacks its middle" in read(r"bw=(\S+)", f"bw=1\nbw=9{cut}\nbye")
    assert "lacks its middle" in read(r"(\d+) bytes", f"5 bytes{cut}\nbye")
    assert read(r"bw=(\S+)", f"bw=1{cut}\nbw=900").value == 900


@pytest.mark.parametrize("pattern", [r"(\S+) GB/s", r"([\d.]+)\s*GB/s", r".*?([\d.]+) GB/s", r"(?:\S+=)?(\S+) GB/s"])
@pytest.mark.parametrize("end", ["\n", ""])
def test_a_million_dots(pattern, end):
    assert read(pattern, "." * 1_000_000 + end + "12.5 GB/s").value == 12.5


def test_a_long_line_without_spaces():
    assert read(r"(\S+) GB/s", ".s" * 100_000 + "\n12.5 GB/s").value == 12.5


def test_a_pathological_pattern_is_refused(monkeypatch):
    monkeypatch.setattr(searching, "_LIMIT_S", 0.05)
    pattern, output = r"(?:a|aa)+(\d)x", "a" * 80 + "1 x"
    assert "takes too long" in read(pattern, output)
    with pytest.raises(ValueError, match="takes too long"):
        search(pattern, output)


def test_search():
    assert search(r"^listening on \d+$", "starting\nlistening on 80\n")
    assert not search("listening", "starting")


def spellings(rng):
    """Each is the text, its value, and whether it is a plain number."""
    number = rng.choice([1, 1, -1]) * 10 ** rng.uniform(-6, 9)
    for style in ("{:.0f}", "{:.3f}", "{!r}", "{:g}", "{:.4e}", "{:.2E}", "{:+.2f}"):
        yield style.format(number), float(style.format(number)), True
    scientific, grouped, rounded = f"{number:.4e}", f"{number:,.2f}", float(f"{number:.2f}")
    yield scientific.replace("e", "D"), float(scientific), False
    yield scientific.replace("-", "\u2212"), float(scientific), False
    yield f"{number:,.0f}", float(f"{number:.0f}"), False
    for mark in ",_'\u00a0\u202f\u2009":
        yield grouped.replace(",", mark), rounded, False
    yield f"{number:.2f}".replace(".", ","), rounded, False
    yield grouped.translate(str.maketrans(",.", ".,")), rounded, False
    small = round(rng.uniform(1, 999), 1)
    for suffix, factor in (("k", 1e3), ("M", 1e6), ("G", 1e9), (" thousand", 1e3), (" million", 1e6), ("bn", 1e9)):
        yield f"{small}{suffix}", small * factor, False
    power = rng.randrange(-9, 10)
    raised = str(power).translate(
        str.maketrans("-0123456789", "\u207b\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079")
    )
    for spelling in (f" x 10^{power}", f"*10**{power}", f"\u00d710^({power})", f"\u00b710{raised}"):
        yield f"{small}{spelling}", small * 10.0**power, False
    for typed in ("np.float64({})", "tensor({}, device='cuda:0')", "Array([{}], dtype=float32)"):
        yield typed.format(number), number, False
    # No value is right for a bound.
    for bound in ("<", ">", "< ", ">= "):
        yield f"{bound}{small}", math.nan, False
    above, below = rng.randrange(1, 99), rng.randrange(2, 9)
    yield f"{above}/{below}", above / below, False
    yield f"{below}^{above}", below**above, False
    yield rng.choice(["failed", "N/A", "-", "OOM"]), math.nan, False
    hours, minutes, seconds = rng.randrange(30), rng.randrange(60), rng.randrange(6000) / 100
    yield f"{minutes}m{seconds}s", minutes * 60 + seconds, False
    yield f"{minutes}:{seconds:05.2f}", minutes * 60 + seconds, False
    yield f"{hours}h{minutes}m{seconds}s", hours * 3600 + minutes * 60 + seconds, False
    yield f"{hours}:{minutes:02}:{int(seconds):02}", hours * 3600 + minutes * 60 + int(seconds), False


@pytest.mark.parametrize("group", [r"(\d+)", r"([\d.]+)", r"(\S+)", r"(-?\d+\.?\d*)", r"([-+0-9.eE]+)", r"([\d,.]+)"])
@pytest.mark.parametrize("around", ["score: {}", "{} points", "score: {} points", "score.*{}", r"score:\s*.*?{} p"])
def test_no_naive_pattern_misreads_a_random_number(group, around):
    rng = random.Random(group + around)
    pattern = around.format(group)
    if pattern == r"score.*(\S+)":
        pattern += " points"
    for _ in range(5):
        for printed, value, is_plain in spellings(rng):
            found = read(pattern, f"score: 77 points\nstep 2 score: {printed} points\n")
            if isinstance(found, str):
                assert not is_plain, (printed, found)
            else:
                assert math.isclose(found.value, value, rel_tol=1e-12), printed


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        (r"t=\(([\d.]+)", "t=(1.5 ± 0.1)e-3"),
        (r"t=([\d.]+)", "t=1.5(1)e-3"),
        (r"t=\(([\d.]+)", "t=(1.5+/-0.1) x 10^3"),
        (r"([\d.]+)S", "took PT1M2.5S"),
        (r"took PT([\d.]+)", "took PT1M2.5S"),
    ],
)
def test_a_number_whose_other_part_stands_apart_is_refused(pattern, line):
    assert isinstance(match_last(pattern, line), str)


def test_an_error_or_a_duration_of_one_part_is_read():
    assert match_last(r"t=\(([\d.]+)", "t=(1.5 ± 0.1) each").value == 1.5
    assert match_last(r"([\d.]+)S", "took PT2.5S").value == 2.5
