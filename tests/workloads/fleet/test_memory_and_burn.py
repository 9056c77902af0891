"""bandwidth, memtest and burn on the CPU."""

import re

import pytest

# Several pieces, the last of them partial.
SIZE = 2**20 + 24
ARRAYS = {"copy": 2, "scale": 2, "add": 3, "triad": 3}


@pytest.mark.parametrize("operation", ARRAYS)
def test_stream_counts_each_array_once(run, operation):
    result = run("bandwidth", operation=operation, size=SIZE)
    assert result.metrics["gb_per_s"] * result.metrics["call_s"] * 1e9 == pytest.approx(ARRAYS[operation] * SIZE)


@pytest.mark.parametrize(("operation", "function"), [("scale", "mul"), ("add", "add"), ("triad", "add")])
def test_one_wrong_word_is_invalid(run, torch, spoil, operation, function):
    spoil(torch, function, lambda result: result[-1].add_(1))
    result = run("bandwidth", operation=operation, size=SIZE)
    assert (result.status, result.metrics) == ("invalid", {})
    assert f"1 of {SIZE // 8:,} words wrong, the first at byte {SIZE - 8:,}" in result.reason


def test_a_copy_that_does_nothing_is_invalid(run, torch, monkeypatch):
    real = torch.Tensor.copy_
    monkeypatch.setattr(torch.Tensor, "copy_", lambda to, source, non_blocking=False: non_blocking or real(to, source))
    assert "512 of 512 words wrong" in run("bandwidth", size=4096).reason


@pytest.mark.parametrize(("cache", "mark"), [("12K", 1), ("11K", 0), (None, None)])
def test_sizes_that_fit_in_the_cache_are_marked(run, monkeypatch, tmp_path, cache, mark):
    monkeypatch.setattr("warpsweep.workloads._fleet.device._CPU_CACHES", tmp_path)
    if cache:
        (tmp_path / "index2").mkdir()
        (tmp_path / "index2/size").write_text(f"{cache}\n")
    result = run("bandwidth", operation="triad", size=4096)
    assert result.metrics.get("fits_in_cache") == mark
    assert ("fits in the" in result.notes) == bool(mark)


def test_memtest_passes_sound_memory(run, capsys):
    assert run("memtest", size=SIZE, passes=2).metrics == {"tested_bytes": SIZE, "errors": 0}
    assert capsys.readouterr().out.count(": 0 wrong words.") == 20


@pytest.mark.parametrize(
    ("fault", "pattern"),
    [
        (lambda buffer: buffer[70_000].bitwise_or_(1 << 40), "zeros"),
        (lambda buffer: buffer[70_000].bitwise_and_(2**63 - 1), "inverted zeros"),
        (lambda buffer: buffer[70_000].copy_(buffer[70_000 - 2**16]), "addresses"),
    ],
    ids=["a bit stuck at one", "a bit stuck at zero", "two addresses of one cell"],
)
def test_memtest_finds_a_fault(run, monkeypatch, fault, pattern):
    from warpsweep.workloads._fleet import buffers

    fill = buffers.fill
    monkeypatch.setattr(buffers, "fill", lambda buffer, contents: (fill(buffer, contents), fault(buffer)))
    result = run("memtest", size=SIZE)
    assert (result.status, result.metrics) == ("invalid", {})
    assert f"at byte 560,000, with the pattern '{pattern}'" in result.reason


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_burn_follows_the_rate(run, capsys, precision):
    metrics = run("burn", duration="100ms", size=32, precision=precision).metrics
    rates = [float(rate) for rate in re.findall(r"(\S+) TFLOP/s, 0 of", capsys.readouterr().out)]
    assert 1 <= len(rates) <= 10
    reported = [metrics[f"{which}_tflops"] for which in ("first", "last", "lowest")]
    assert reported == pytest.approx([rates[0], rates[-1], min(rates)], rel=1e-3)
    assert min(rates) * 0.999 <= metrics["tflops"] <= max(rates) * 1.001
    assert metrics["errors"] == 0


@pytest.mark.parametrize(("call", "said"), [(None, "relative error"), (2, "1 of ")])
def test_burn_finds_a_steady_error_and_a_single_one(run, torch, spoil, call, said):
    spoil(torch, "mm", lambda result: result[5, 7].add_(1), only_call=call)
    result = run("burn", duration="100ms", size=32, precision="fp32")
    assert result.status == "invalid"
    assert said in result.reason
