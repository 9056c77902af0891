import errno
import shutil
from unittest.mock import Mock

import pytest
from support.study import ROOT

from warpsweep.analysis.outcome import read_outcome
from warpsweep.execution.snakemake import kept_findings
from warpsweep.store.folder import Results


@pytest.fixture
def results(tmp_path, monkeypatch):
    """Its findings say how often they have been worked out."""
    monkeypatch.setattr(kept_findings, "describe_findings", Mock(side_effect=[["first"], ["second"]]))
    return Results(shutil.copytree(ROOT / "tests/data/format-1/results", tmp_path / "results"))


def findings_of(results, tell=pytest.fail, **changes):
    outcome = read_outcome(results, results.study().model_copy(update=changes))
    return kept_findings.kept_findings(results, outcome, tell)


@pytest.mark.parametrize("change", ["number", "run", "selection", "prices", "version", "damage"])
def test_findings_are_kept_until_anything_behind_them_changes(results, monkeypatch, change):
    assert findings_of(results) == findings_of(results) == ["first"]
    point = next(one for one in read_outcome(results, results.study()).selected[0].points if one.timed)
    series, run = point.point.series, point.timed[0]
    if change == "number":
        run.metrics["wall_s"].value *= 2
        results.save_run(series, run)
    elif change == "run":
        results.run_file(series, run.name).unlink()
    elif change == "version":
        monkeypatch.setattr(kept_findings, "edition", lambda: "another")
    elif change == "damage":
        results.findings_file.write_text("{")
    changes = {"selection": {"selected": []}, "prices": {"prices": {"h100": 123.0}}}.get(change, {})
    assert findings_of(results, **changes) == ["second"]


def test_a_file_that_cannot_be_read_does_not_hide_the_findings(results):
    results.findings_file.mkdir()
    told = []
    assert findings_of(results, told.append) == ["first"]
    assert told[0].startswith("The findings are not kept")


def test_a_full_disk_is_named_and_does_not_hide_the_findings(results, monkeypatch):
    monkeypatch.setattr(kept_findings, "save", Mock(side_effect=OSError(errno.ENOSPC, "No space left")))
    told = []
    assert findings_of(results, told.append) == ["first"]
    assert told == ["The findings are not kept for the next run. No space left."]
