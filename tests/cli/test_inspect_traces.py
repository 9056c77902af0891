import json

import pytest
from support.study import ROOT
from support.timelines import Program, training

from warpsweep.cli.inspect import inspect_difference, inspect_files
from warpsweep.errors import InputError


@pytest.fixture
def export(tmp_path):
    return lambda name, step, count=12: Program().repeat(step, count).export(tmp_path / name)


def said(capsys):
    return " ".join(capsys.readouterr().out.split())


def test_the_cause_its_worth_and_a_page_that_stands_alone(export, tmp_path, capsys):
    page = tmp_path / "page.html"
    inspect_files([export("a", training(5007, last="<script>"))], as_json=False, page=page)
    text, html = said(capsys), page.read_text()
    assert "the GPU is idle for 5.01 ms of each step (50%) while the host does work of its own" in text
    assert "it would be at most 2.00x as fast" in text
    assert "at most 2.00x as fast" in html
    assert ("&lt;script&gt;" in html, "<script>" in html, str(tmp_path) in html) == (True, False, False)
    with pytest.raises(InputError, match="not written by warpsweep"):
        inspect_files([tmp_path / "a"], as_json=False, page=tmp_path / "a")


def test_a_difference_adds_up_and_names_what_came_and_went(export, capsys):
    paths = [export("a", training()), export("b", training(300, gemm_us=1200, last="fused"), 40)]
    inspect_difference(paths, as_json=True)
    found = json.loads(capsys.readouterr().out)
    assert (found["of"], found["change_s"]) == ("step", pytest.approx(1100e-6))
    assert sum(part["change_s"] for part in found["parts"]) == pytest.approx(found["change_s"])
    inspect_difference(paths, as_json=False)
    text = said(capsys)
    assert "The largest parts are +800 µs in the kernel gemm, +300 µs in the host's own work" in text
    assert "new kernel fused" in text
    assert "former kernel update" in text


@pytest.mark.parametrize(
    ("name", "finding"),
    [
        (
            "mmseqs_gpu_2025",
            "413 ms of the traced time (30%) is start-up, before the first kernel. "
            "The steps vary in length, so the figures are for the whole trace of 1.39 s.",
        ),
        ("two_gpus_2026", "28.4 ms of each step on GPU 1 (97%) goes to copies"),
        ("mpi_cpu_rank0_2026", "goes to MPI calls. The longest is MPI_Init."),
    ],
)
def test_real_traces(capsys, name, finding):
    if not (path := ROOT.parent / f"shared/samples/nsys/{name}.sqlite").exists():
        pytest.skip("needs the real samples beside the repository")
    inspect_files([path], as_json=False)
    assert finding in said(capsys)


def test_steps_of_different_work_are_not_compared(export, capsys):
    def every(count):
        return lambda program, _: [*(program.launch("gemm", 100) for _ in range(count)), program.launch("halo", 50)]

    inspect_difference([export("a", every(1), 60), export("b", every(10), 6)], as_json=True)
    found = json.loads(capsys.readouterr().out)
    assert (found["of"], found["parts"][0]["name"]) == ("trace", "halo")
    assert found["parts"][0]["change_s"] == pytest.approx(-54 * 50e-6)


def test_what_cannot_be_compared(export, tmp_path):
    first, other = export("a", training()), export("b", lambda program, _: program.launch("stencil", 100))
    (log := tmp_path / "log").write_text("HPCG result is=INVALID.\n")
    for paths, cause in (
        ([first, other], "too few kernels in common"),
        ([first], "two traces"),
        ([first, log], "hpcg"),
    ):
        with pytest.raises(InputError, match=cause):
            inspect_difference(paths, as_json=False)


@pytest.mark.parametrize(("slow_us", "verdict"), [(1800, "rank 1 is the slowest"), (1000, "no single rank of the 3")])
def test_the_slowest_rank_or_none(tmp_path, capsys, slow_us, verdict):
    for rank, us in enumerate((1000, slow_us, 1000)):
        program = Program()
        for _ in range(8):
            program.launch("gemm", us)
            program.launch("ncclKernel_AllReduce", 2000 - us)
        (tmp_path / str(rank)).write_bytes(program.as_torch_trace(distributedInfo={"rank": rank}))
    inspect_files(sorted(tmp_path.iterdir()), as_json=False)
    assert verdict in said(capsys)
