import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from support.study import ROOT
from support.tools import need

from warpsweep.analysis.dataset import read_outcome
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


def test_a_damaged_line_is_named_set_aside_and_measured_again(study):
    study.configure(CONFIG).measure()
    (journal,) = (path for path in study.results.glob("points/*.jsonl") if b"00002-timed" in path.read_bytes())
    journal.write_bytes(damaged := journal.read_bytes().replace(b"00002-timed", b"00002-timid"))
    assert f"{journal.name} is damaged" in study.run()
    assert f"{journal.name} is damaged" in study.report
    assert journal.read_bytes() == damaged
    assert b"00002-timid" in journal.with_name(f"{journal.name}.corrupt").read_bytes()
    assert (study.by("sweep", "runs"), len(study.lines("ran"))) == ({"a": "3"}, 4)
    assert "It is set aside" not in study.run()


def test_a_damaged_study_file_is_set_aside_and_costs_no_run(study):
    study.configure(CONFIG).measure()
    file = study.results / "study.json"
    file.write_bytes(torn := file.read_bytes()[:99])
    assert "study.json is damaged" in study.run()
    assert "study.json is damaged" in study.report
    assert file.with_name("study.json.corrupt").read_bytes() == torn
    assert (study.by("sweep", "runs"), len(study.lines("ran"))) == ({"a": "3"}, 3)


@pytest.mark.parametrize("damage", [('"name":"0', '"name":"x'), ('"matches":{', '"matches":{"x":1e999},"was":{')])
def test_a_record_that_is_still_json_can_be_damaged_too(tmp_path, damage):
    results = Results(shutil.copytree(ROOT / "tests/data/format-1/results", tmp_path / "results"))
    record = min(results.points.glob("*/*/*-timed-*.json"))
    record.write_text(record.read_text().replace(*damage))
    read_outcome(results, results.study())
    assert list(results.damaged) == [record]


def test_a_record_of_a_newer_format_is_refused(study):
    study.configure(CONFIG).measure()
    record = study.write("results/points/newer.jsonl", '{"format": 3, "laid out": "differently"}\n')
    for command in ("run", "report", "status", "plan"):
        assert "has format 3, and this warpsweep reads up to 2" in study.warpsweep(command, exits=2)
    assert record.exists()
