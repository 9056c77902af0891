import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from support.study import ROOT
from support.tools import need

from warpsweep.analysis.outcome import read_outcome
from warpsweep.store.folder import Results

CONFIG = "sweeps: {a: {shell: 'echo x >> ran', repeats: 3, warmup: 0}}"


@contextmanager
def mounted(folder, options):
    folder.mkdir(exist_ok=True)
    mount = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder]
    need("root, to mount a small file system", os.geteuid() == 0 and subprocess.run(mount).returncode == 0)
    try:
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


def test_a_full_disk_loses_no_saved_run(study):
    study.configure("""
        sweeps:
          a:
            shell: 'echo x >> ran; if [ "$(wc -l < ran)" = 3 ]; then cat /dev/zero > results/filler || true; fi'
            repeats: 4
            warmup: 0
    """)
    with mounted(study.results, "size=4m"):
        assert "No space left on device" in study.run(exits=1)
        assert len(study.records()) == 2
        (study.results / "filler").unlink()
        study.run()
        assert study.by("sweep", "runs") == {"a": "4"}
        assert len(study.lines("ran")) == 5


def test_a_read_only_folder_is_refused_before_any_run(study):
    with mounted(study.results, "ro"):
        assert "cannot write to the results folder" in study.configure(CONFIG).run(exits=2)
    assert study.lines("ran") == []


@pytest.mark.parametrize("name", ["points/*/*/00002-*.json", "study.json"])
def test_a_damaged_record_is_named_set_aside_and_made_again(study, name):
    study.configure(CONFIG).run()
    (record,) = study.results.glob(name)
    torn = record.read_bytes()[:99]
    record.write_bytes(torn)
    assert f"{record.name} is damaged" in study.run()
    assert f"{record.name} is damaged" in study.report
    assert record.with_name(f"{record.name}.corrupt").read_bytes() == torn
    assert study.by("sweep", "runs") == {"a": "3"}
    assert len(study.lines("ran")) == (3 if name == "study.json" else 4)


@pytest.mark.parametrize("damage", [('"name":"0', '"name":"x'), ('"matches":{', '"matches":{"x":1e999},"was":{')])
def test_a_record_that_is_still_json_can_be_damaged_too(tmp_path, damage):
    results = Results(shutil.copytree(ROOT / "tests/data/format-1/results", tmp_path / "results"))
    record = min(results.points.glob("*/*/*-timed-*.json"))
    record.write_text(record.read_text().replace(*damage))
    read_outcome(results, results.study())
    assert list(results.damaged) == [record]


def test_a_record_of_a_newer_format_is_refused(study):
    study.configure(CONFIG).run()
    record = next(study.results.glob("points/*/*/00001-*.json"))
    record.write_text('{"format": 2, "laid out": "differently"}')
    for command in ("run", "report", "status", "plan"):
        assert "has format 2, and this warpsweep reads up to 1" in study.warpsweep(command, exits=2)
    assert record.exists()


def test_results_of_format_1_open_whole_wherever_they_are_copied(study):
    fixture = ROOT / "tests/data/format-1"
    shutil.copytree(fixture / "results", study.results)
    shutil.copytree(fixture / "expected", study.folder / "expected")
    study.warpsweep("report")
    tables = [path.relative_to(study.folder / "expected") for path in (study.folder / "expected").rglob("*.tsv")]
    assert len(tables) > 2
    for name in tables:
        expected, found = study.table(study.folder / "expected" / name), study.table(name)
        # Later releases may add columns.
        assert [{column: row[column] for column in expected[0]} for row in found] == expected


def test_clean_lists_first_and_keeps_what_the_tables_need(study):
    study.write("run.sh", "true")
    study.configure("sweeps: {a: {command: 'sh run.sh {n}', grid: {n: [1, 2]}, repeats: 1}}").run()
    study.write("run.sh", "true # changed")
    study.configure("sweeps: {a: {command: 'sh run.sh {n}', grid: {n: 1}, repeats: 1}}").run()
    (row,) = study.table()
    trace = study.write(f"results/points/{row['point']}/{row['revision']}/00003-nsys/trace.nsys-rep", "x" * 2048)

    listing = study.warpsweep("clean")
    assert (listing.count("stale revision"), listing.count("raw trace")) == (1, 1)
    assert (len(study.records()), trace.exists()) == (3, True)
    study.warpsweep("clean", "--yes")
    assert (len(study.records()), trace.exists()) == (2, False)
    study.run()
    assert study.table() == [row]


def test_clean_leaves_the_only_results_of_a_sweep_that_is_turned_off(study):
    config = "sweeps: {{old: {{command: 'true', setup: 'V=12', enabled: {}}}, new: {{command: 'true', setup: 'V=13'}}}}"
    study.configure(config.format("true")).run()
    study.configure(config.format("false")).run()
    assert "Nothing to remove" in study.warpsweep("clean")
