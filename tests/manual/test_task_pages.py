"""Each task page, followed as a reader would. test_as_a_module.py follows the page on Snakemake workflows."""

import importlib.util
import lzma
import re
import sys

import pytest
from support.manual import BLOCK, follow, script_of
from support.study import ROOT
from support.tools import need, need_program

ON_A_GPU = "Why one setting is slower"
# Building a package needs the network, so this registers its entry points instead. .ci/check-installs has the real pip.
PIP = """
import os, shutil, sys, tomllib
from pathlib import Path

source, site = Path(sys.argv[2]), Path(os.environ["SITE"])
project = tomllib.loads((source / "pyproject.toml").read_text())["project"]
package = project["name"].replace("-", "_")
shutil.copytree(source / package, site / package)
(info := site / f"{package}-1.0.dist-info").mkdir()
(info / "METADATA").write_text(f"Name: {package}\\nVersion: 1.0\\n")
with (info / "entry_points.txt").open("w") as file:
    for group, named in project["entry-points"].items():
        print(f"[{group}]", *(f"{name} = {value}" for name, value in named.items()), sep="\\n", file=file)
"""


@pytest.fixture
def reader(study):
    (study.folder / "Snakefile").unlink()
    (study.folder / "slurm").unlink()
    return study


@pytest.mark.slow
def test_a_first_sweep(reader):
    assert "Measuring 2 of 6 points" in follow(reader, script_of("first-sweep.md", skipping=["Install"]))
    sets = reader.table(kind="set", metric="lookup_s")
    assert [(row["size"], row["runs"]) for row in sets] == [("1000", "7"), ("10000", "7"), ("100000", "7")]
    assert all(row["ci_low"] and row["ratio"] and row["verdict"] for row in sets)
    assert "How much faster is a set than a list?" in reader.report


@pytest.mark.slow
def test_reading_a_programs_output(reader, tmp_path):
    (tmp_path / "pip.py").write_text(PIP)
    (site := tmp_path / "site").mkdir()
    reader.environment |= {"SITE": str(site), "PYTHONPATH": str(site)}
    follow(reader, f'pip() {{ "{sys.executable}" -P "{tmp_path}/pip.py" "$@"; }}\n' + script_of("read-output.md"))
    reader.results = reader.folder / "reading/results"
    for sweep, metric, rows in (("copy", "gb_per_s", 10), ("copy-json", "time_s", 5), ("copy-reader", "gb_per_s", 5)):
        assert [float(row["median"]) > 0 for row in reader.table(sweep=sweep, metric=metric)] == [True] * rows
    assert reader.table(metric="total_s", runs="7")
    assert list(reader.results.glob("sweeps/copy/gb_per_s*.svg"))


@pytest.mark.slow
def test_finding_the_best_setting(reader):
    need("torch", importlib.util.find_spec("torch"))
    need_program("prlimit")
    reader.environment["GLOO_SOCKET_IFNAME"] = "lo"
    # A busy machine may need longer than the page's limit for a single request.
    script, count = re.subn(r"max: 100\b", "max: 60000", script_of("best-setting.md"))
    follow(reader, script)
    reader.results = reader.folder / "tuning/results"
    (kernel,), (serve,), (train,) = (reader.table(f"sweeps/{name}/best.tsv") for name in ("kernel", "serve", "train"))
    assert len(reader.table(sweep="kernel", metric="ms") + reader.table(sweep="kernel", status="infeasible")) == 150
    assert [kernel[axis] for axis in ("rows", "columns", "unroll", "stages")] == ["12", "7", "4", "2"]
    assert (count, serve["concurrency"]) == (1, "128")
    assert (train["batch"], train["metric"], float(train["median"]) > 0) == ("1024", "step_s", True)
    assert reader.table(sweep="train", batch="8000000", status="infeasible")


def with_stored_traces(reader, script):
    for name in ("loader", "before", "after"):
        (reader.folder / "why").mkdir(exist_ok=True)
        packed = (ROOT / f"tests/data/traces/{name}.sqlite.xz").read_bytes()
        (reader.folder / f"why/{name}.sqlite").write_bytes(lzma.decompress(packed))
    reader.results = reader.folder / "why/results"
    return follow(reader, script)


@pytest.mark.slow
def test_finding_out_why(reader):
    output = with_stored_traces(reader, script_of("find-out-why.md", skipping=[ON_A_GPU]))
    assert "exit code 1\n" in output
    assert "\nMemoryError\n" in output.partition("exit code 1\n")[2]
    assert list(reader.by("size").values()) == ["ok", "ok", "ok", "failed"]
    quoted = [
        block for language, block in BLOCK.findall((ROOT / "docs/find-out-why.md").read_text()) if language == "text"
    ]
    assert len(quoted) == 2
    assert set(re.findall(r"\d+\.\d+", "".join(quoted))) <= set(re.findall(r"\d+\.\d+", output))
    assert (reader.folder / "why/loader.html").exists()


@pytest.mark.gpu
def test_finding_out_why_on_a_gpu(reader):
    need_program("nsys")
    with_stored_traces(reader, script_of("find-out-why.md"))
    assert {row["precision"] for row in reader.table("sweeps/fft/kernels.tsv")} == {"single", "double"}


@pytest.mark.slow
def test_tracking_commits(reader):
    output = follow(reader, script_of("track-commits.md"))
    (change,) = reader.table("sweeps/solver/changes.tsv", metric="iterations")
    assert (change["commit.subject"], change["verdict"]) == ("Change 11", "worse")
    assert len(reader.table(metric="iterations")) <= 6
    assert re.search(rf"^\|.*{change['commit'][:7]}.*\|$", output, re.MULTILINE)
    assert "exit code 1\n" in output
    assert "worse" in (reader.folder / "comment.md").read_text()
    assert re.search(r"2 revisions\n.*\n.* 404\b.*\n.* 93\b.*better", output), output


@pytest.mark.cluster
def test_running_on_a_cluster(reader, slurm):
    # The page tells readers to put in their own account.
    output = follow(reader, script_of("cluster.md").replace("my-project", "lab"))
    reader.results = reader.folder / "study/results"
    assert reader.by("kind", "runs") == {"chunks": "7", "whole": "7"}
    assert [job["JobState"] for job in slurm.jobs()] == ["COMPLETED"]
    assert all(f"gpu:h100:{count}" in output for count in (1, 2, 4)), output
