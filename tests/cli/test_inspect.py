import csv
import gzip
import json
import os
import sqlite3
import subprocess
import tracemalloc
from contextlib import closing

import pytest
from support.study import ROOT
from support.tools import need_program

from warpsweep.cli.inspect import inspect_files
from warpsweep.errors import InputError
from warpsweep.metrics.files import read_file

SAMPLES = ROOT.parent / "shared/samples"
HPCG = "HPCG-Benchmark\nFinal Summary::HPCG result is VALID with a GFLOP/s rating of=12.75\n"


def write_rank(path, rank, seconds, call="MPI_Barrier"):
    with closing(sqlite3.connect(path)) as export:
        export.executescript(
            f"""CREATE TABLE StringIds AS SELECT 1 AS id, '{call}' AS value;
                CREATE TABLE MPI_RANKS AS SELECT 5 AS globalTid, {rank} AS rank;
                CREATE TABLE MPI_COLLECTIVES_EVENTS AS
                    SELECT 0 AS start, {seconds * 10**9} AS "end", 5 AS globalTid, 1 AS textId;"""
        )
    return path


def test_real_files_give_the_expected_values(capsys):
    if not SAMPLES.exists():
        pytest.skip("needs the real samples beside the repository")
    with (SAMPLES / "expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    for row in rows:
        inspect_files([SAMPLES / row["file"]], as_json=True)
        found = json.loads(capsys.readouterr().out)
        assert (found["kind"], found["status"]) == (row["kind"], row["status"]), row
        if row["metric"]:
            assert found["metrics"][row["metric"]] == pytest.approx(float(row["value"]), rel=1e-9), row


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_kind_comes_from_the_content(study, encoding):
    (study.folder / "trace.sqlite").write_text(f"Next: HPLinpack\n{HPCG}", encoding=encoding)
    found = json.loads(study.warpsweep("inspect", "trace.sqlite", "--json"))
    assert found == {"kind": "hpcg", "status": "ok", "metrics": {"gflops": 12.75}}


def test_an_invalid_result_is_summarised_and_a_missing_one_is_an_error(study):
    study.write("invalid", "HPCG result is=INVALID.\n")
    found = json.loads(study.warpsweep("inspect", "invalid", "--json"))
    assert found == {"kind": "hpcg", "status": "invalid", "reason": "HPCG calls its result invalid.", "metrics": {}}
    study.write("cut", HPCG[:-2])
    assert "cut short" in study.warpsweep("inspect", "cut", exits=2)
    assert "No such file" in study.warpsweep("inspect", "missing", exits=2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"a shopping list\n", "no known kind"),
        (bytes(range(256)), "no known kind"),
        (gzip.compress(HPCG.encode(), mtime=0), "Unpack"),
        (b"NVR\0\2\0", "ncu --csv"),
        (b"SQLite format 3\0", "cut short"),
        (b"NVIDIA Tegra Profiler Report 1.\n", "nsys is not on PATH"),
    ],
)
def test_a_file_that_cannot_be_read_has_a_cause(tmp_path, monkeypatch, content, cause):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_file(tmp_path / "file")


def test_a_folder_or_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in ((tmp_path, "a folder"), (tmp_path / "pipe", "a pipe")):
        with pytest.raises(InputError, match=cause):
            read_file(path)


def test_ranks_are_compared(tmp_path, capsys):
    paths = [write_rank(tmp_path / "b", 1, 7), write_rank(tmp_path / "a", 0, 1)]
    inspect_files(paths, as_json=True)
    found = json.loads(capsys.readouterr().out)
    assert [(entry["file"], entry["metrics"]["rank"]) for entry in found["files"]] == [
        (str(paths[0]), 1),
        (str(paths[1]), 0),
    ]
    assert found["metrics"] == {"imbalance_s.MPI_Barrier": 3}
    inspect_files(paths, as_json=False)
    assert " ".join(capsys.readouterr().out.split()).endswith("MPI_Barrier 1 s 7 s 3 s rank 1")
    inspect_files([*paths, paths[0]], as_json=False)
    assert "a rank occurs twice" in capsys.readouterr().out


def test_a_files_control_characters_do_not_reach_the_terminal(tmp_path, capsys):
    inspect_files([write_rank(tmp_path / f"\x1b[2J{rank}", rank, 1, "MPI_\x1b[2J") for rank in (0, 1)], as_json=False)
    (tmp_path / "log").write_text("HPL ERROR\n>>> \x07\x9b <<<\n")
    with pytest.raises(InputError) as refusal:
        inspect_files([tmp_path / "log"], as_json=False)
    shown = capsys.readouterr().out + str(refusal.value)
    assert r"MPI_\x1b[2J" in shown
    assert shown.replace("\n", "").isprintable()


def test_a_huge_line_is_not_held_in_memory(tmp_path):
    with (tmp_path / "log").open("wb") as log:
        log.write(b"starts\n")
        log.seek(100 * 10**6)
        log.write(f"\n{HPCG}".encode())
    tracemalloc.start()
    try:
        assert read_file(tmp_path / "log").status == "ok"
        assert tracemalloc.get_traced_memory()[1] < 50 * 10**6
    finally:
        tracemalloc.stop()


def test_a_real_report_is_exported_and_leaves_nothing_behind(study):
    words = [need_program("nsys"), "profile", "--sample=none", "--cpuctxsw=none", "--output=t", "true"]
    shown = {"PATH": os.environ["PATH"], "HOME": str(study.folder), "TMPDIR": study.environment["TMPDIR"]}
    subprocess.run(words, cwd=study.folder, env=shown, check=True, capture_output=True)
    report = (study.folder / "t.nsys-rep").rename(study.folder / "100% rank")
    before = set(study.folder.iterdir())
    assert json.loads(study.warpsweep("inspect", report.name, "--json"))["metrics"]["kernel_count"] == 0
    assert set(study.folder.iterdir()) == before
    assert not list(study.folder.parent.glob("warpsweep-*"))
    report.write_bytes(report.read_bytes()[:2000])
    assert "nsys cannot export 100% rank" in study.warpsweep("inspect", report.name, exits=2)
