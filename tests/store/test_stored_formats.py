"""Results folders that every release must open."""

import shutil
import socket

import pytest
from support.study import ROOT

import warpsweep
from warpsweep.analysis.dataset import read_outcome
from warpsweep.store.folder import Results

DATA = ROOT / "tests/data"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("fixture", ["format-1", "format-2", "format-2-search"])
def test_results_open_whole_wherever_they_are_copied(study, fixture):
    shutil.copytree(DATA / fixture / "results", study.results)
    stored = snapshot(study.results)
    study.warpsweep("report")
    assert snapshot(study.results).items() >= stored.items()
    expected_folder = DATA / fixture / "expected"
    tables = list(expected_folder.rglob("*.tsv"))
    assert len(tables) > 2
    for table in tables:
        expected, found = study.table(table), study.table(table.relative_to(expected_folder))
        # Later releases may add columns.
        assert [{column: row[column] for column in expected[0]} for row in found] == expected


def test_reading_format_1_writes_nothing(study):
    shutil.copytree(DATA / "format-1/results", study.results)
    stored = snapshot(study.results)
    assert len(warpsweep.load(study.results).timings) > 10
    assert "bw=0.5" in study.warpsweep("log", "a73598b04c10")
    assert snapshot(study.results) == stored


def test_format_2_gives_its_packed_logs_and_samples():
    results = Results(DATA / "format-2/results")
    point = read_outcome(results, results.study()).sweeps[0].points[1]
    run = point.timed[0]
    assert results.read_log(point.point.series, run).startswith(b"bw=2.50GB/s\n")
    assert point.metrics_of(run)["step_s"].samples == (9, 0.5, 0.25, 0.75)
    assert not results.damaged


@pytest.fixture
def begun_in_format_1(study, monkeypatch):
    shutil.copytree(DATA / "format-1-study", study.folder, dirs_exist_ok=True)
    monkeypatch.setattr(socket, "gethostname", lambda: "node1")
    return study


def test_a_study_that_began_in_format_1_goes_on_and_measures_nothing_twice(begun_in_format_1):
    study = begun_in_format_1
    config = (study.folder / "config/config.yaml").read_text()
    assert study.plan(sweeps=["sound"]).batches == []
    study.configure(config.replace("[1, 2]}", "[1, 2, 3]}\n    repeats: 3")).measure(exits=1)
    assert sorted(study.lines("ran")) == ["1", "2", "3", "3", "3"]
    shown = {row["n"]: (row["runs"], float(row["median"])) for row in study.table(sweep="sound", metric="bw")}
    assert shown == {"1": ("3", 10), "2": ("3", 20), "3": ("3", 30)}


def test_what_format_1_misread_is_corrected_or_marked_and_not_measured_again(begun_in_format_1):
    study = begun_in_format_1
    summary = warpsweep.load(study.results).summary.query("metric != 'wall_s' or metric.isna()").set_index("sweep")
    assert summary.loc["part-of-a-number", "median"] == 1250
    assert summary.loc["other-unit", "median"] == 0.25
    marked = warpsweep.load(study.results, sweep="ends-in-nan").summary
    assert "loss" not in set(marked.metric.dropna())
    assert all("nan" in reason for reason in marked.reason)
    assert study.plan().batches == []
