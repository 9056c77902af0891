import re
import sqlite3
from dataclasses import replace
from datetime import UTC, datetime
from random import Random
from types import SimpleNamespace

import pytest
from support.findings import facts, found, sweep_of
from support.records import node, plant, run_of
from support.repositories import commit, repository

import warpsweep
from warpsweep.analysis.changes.revisions import revision_lines
from warpsweep.analysis.comparisons.folders import compare_studies
from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.findings.changes import ChangeAtCommit, ChangeInHistory, NoChange
from warpsweep.model.manifest import Manifest
from warpsweep.model.measurement import Measurement
from warpsweep.report.build import build_report
from warpsweep.report.charts.changes import commit_charts
from warpsweep.report.findings.overview import Entry, leading_plot
from warpsweep.report.sentences import sentence
from warpsweep.store.folder import Results

NO_BUILD = [{"kind": "event", "status": "failed", "reason": "The build exited with code 2."}]


def planted(study, seconds, commits="v1.0..main", grid="{}"):
    """`seconds(number of the commit, point)` is None for one that does not build."""
    hashes, random = repository(study.folder / "solver", [{}] * 12, subjects={7: "Use <b>doubles</b>"}), Random(0)

    def runs(point):
        level = seconds(hashes.index(point["commit"]), point)
        return (
            [{"round": n, "metrics": {"wall_s": level * random.gauss(1, 0.005)}} for n in range(5)]
            if level
            else NO_BUILD
        )

    config = f"sweeps: {{a: {{git: {{repo: solver, commits: {commits}}}, command: '{{source_dir}}/s', grid: {grid}}}}}"
    return hashes, plant(study, config, runs)


def test_a_change_is_named_in_the_finding_and_every_table(study):
    hashes, results = planted(
        study, lambda n, point: 1.1 if n >= 7 and point["size"] == 2 else 1, grid="{size: [1, 2]}"
    )
    build_report(results)
    (row,) = study.table("sweeps/a/changes.tsv")
    assert list(row)[:8] == ["sweep", "metric", "commit", "size", "ratio", "ratio_low", "ratio_high", "verdict"]
    assert (row["commit"], row["size"], row["verdict"], row["range.after"]) == (hashes[7], "2", "worse", hashes[6])
    assert float(row["ratio_low"]) < 1.1 < float(row["ratio_high"]) < 1.11
    assert list(warpsweep.load(study.results).changes["commit"]) == [hashes[7]]
    with sqlite3.connect(study.results / "results.sqlite") as database:
        assert database.execute("SELECT params ->> 'commit' FROM changes").fetchall() == [(hashes[7],)]
    first = found(results)[0]
    assert (str(first.where), first.change.suspects) == ("size=2", 1)
    assert f'at commit {hashes[7][:8]} (2023-11-21, "Use <b>doubles</b>"), rising from ' in sentence(first).text
    assert "Use &lt;b&gt;doubles" in study.report
    assert "<b>doubles" not in study.report
    assert (study.results / "sweeps/a/commits.svg").exists()


def test_a_change_says_that_it_is_worse_by_how_much_and_where_else(study):
    hashes, results = planted(study, lambda n, point: point["size"] if n >= 7 else 1, grid="{size: [3, 4, 5, 8]}")
    said = sentence(found(results, ChangeAtCommit)[0])
    assert said.claim.startswith(f"With size=8, the wall time got worse at commit {hashes[7][:8]} (")
    assert re.search(r"rising from (1 s|99\d ms) to (8|7\.9\d|8\.0\d) s, by a factor of [78]", said.claim)
    others = re.fullmatch(
        r"At the same commit, it also rose by a factor of (\S+) \(.*\) with size=5, "
        r"by a factor of (\S+) \(.*\) with size=4 "
        r"and with 1 more setting\.",
        said.detail,
    )
    assert list(map(float, others.groups())) == pytest.approx([5, 4], rel=0.01)


def test_the_plot_labels_the_largest_change_first(study):
    hashes, results = planted(study, lambda n, _: 2 if n >= 7 else 1.1 if n >= 6 else 1)
    (chart,) = commit_charts(facts(results))
    assert list(chart.steps.values()) == [hashes[7][:8], hashes[6][:8]]


def test_medians_that_drift_has_moved_are_not_given_beside_the_ratio(study):
    _, results = planted(study, lambda n, _: 0.8 if n >= 7 else 1)
    (finding,) = found(results)
    assert re.search(r"got better at .*, falling from .* by 20", sentence(finding).claim)
    drifted = replace(finding.change, change=replace(finding.change.change, medians=(1, 1.1)))
    assert ", falling by 20" in sentence(replace(finding, change=drifted)).claim


def test_a_change_across_a_gap_is_a_range(study):
    hashes, results = planted(study, lambda n, _: None if n in (2, 6) else 0.8 if n > 6 else 1)
    (finding,) = found(results, ChangeAtCommit)
    change = finding.change
    assert (change.after.hash, change.until.hash, change.suspects) == (hashes[5], hashes[7], 2)
    assert ([gap.hash for gap in change.gaps], change.change.verdict) == ([hashes[6]], "better")
    assert f"one of the 2 commits of {hashes[5][:8]}..{hashes[7][:8]}" in sentence(finding).text


def test_between_listed_refs_no_single_commit_is_blamed(study):
    hashes, results = planted(study, lambda n, _: 1.2 if n >= 7 else 1, commits="[v1.0, main]")
    (finding,) = found(results)
    assert f"between {hashes[0][:8]} and {hashes[11][:8]}" in sentence(finding).text


def test_a_flat_history(study):
    _, results = planted(study, lambda *_: 1)
    (finding,) = found(results)
    assert (type(finding), finding.measured, finding.is_tested) == (NoChange, 12, True)


@pytest.mark.parametrize(("old", "new", "changes"), [(0.10, 0.11, 0), (1234, 1357, 1)])
def test_a_constant_that_moves_by_its_last_digit_is_no_change(study, old, new, changes):
    hashes = repository(study.folder / "solver", [{}] * 2)
    config = "sweeps: {a: {git: {repo: solver, commits: v1.0..main}, command: '{source_dir}/s'}}"
    values = dict(zip(hashes, (old, new), strict=True))
    results = plant(
        study, config, lambda p: [{"round": n, "metrics": {"wall_s": values[p["commit"]]}} for n in range(5)]
    )
    assert len(found(results, ChangeAtCommit)) == changes


def night(study, config, number, seconds, *, torch="2.7", driver="550"):
    """Plants one invocation's runs, for what the plan finds to be missing."""
    random, plan, results = Random(number), study.configure(config).plan(), Results(study.results)
    results.add_manifest(manifest := Manifest(packages={"{prefix}/site": {"torch": torch}}))
    machine = node("H100").model_copy(update={"git_commit": f"{number + 160:02x}" * 20, "driver": driver})
    drift = random.gauss(1, 0.015)
    for series, record in plan.records.items():
        results.open_series(series, record)
        for sequence in range(1, 6):
            metrics = {"wall_s": seconds(record.params) * drift * random.gauss(1, 0.002)}
            own = {"invocation": f"night{number}", "started": datetime(2025, 3, 1 + number, tzinfo=UTC)}
            run = run_of(
                sequence, metrics=metrics, fingerprint=machine, manifests=(manifest.id,), round=sequence, **own
            )
            results.add_record(series, run, durable=False)
    results.save_study(plan.study)
    return results


def test_the_history_says_where_a_point_changed_and_what_differed(study):
    for number in range(16):
        study.write("train.py", f"# Version {number}.")
        is_late = number >= 3
        results = night(
            study,
            "sweeps: {a: {command: 'python train.py {batch}', grid: {batch: [8, 32]}}}",
            number,
            lambda point, is_late=is_late: 1.2 if is_late and point["batch"] == 32 else 1,
            torch="2.8" if is_late else "2.7",
            driver="570" if is_late else "550",
        )
    flat, changed = revision_lines(sweep_of(results))
    assert (len(flat.revisions), flat.changes) == (16, [])
    (change,) = changed.changes
    assert (change.at.started.day, change.change.verdict) == (4, "worse")
    assert change.differences == [
        "commit (a2a2a2a2, then a3a3a3a3)",
        "driver (550, then 570)",
        "package torch (2.7, then 2.8)",
        "train.py",
    ]
    assert [str(finding.where) for finding in found(results, ChangeInHistory)] == ["batch=32"]
    build_report(results)
    assert "package torch (2.7, then 2.8)" in study.report
    assert (study.results / "sweeps/a/history.svg").exists()
    printed = study.warpsweep("history")
    assert "a batch=32: 16 revisions" in printed
    assert "on 2025-03-04 00:00 UTC, rising from " in printed
    assert "). What differed: commit" in printed
    assert printed.count("No change is shown.") == 1
    assert "Did you mean 'wall_s'" in study.warpsweep("history", "--metric", "wall", exits=2)


@pytest.mark.parametrize(("grid", "is_history"), [("{batch: [8, 32]}, baseline: {batch: 8}", False), ("{}", True)])
def test_a_sweeps_own_answer_leads_before_its_history(study, grid, is_history):
    for number in range(2):
        study.write("train.py", f"# Version {number}.")
        command = "python train.py" if is_history else "python train.py {batch}"
        config = f"sweeps: {{a: {{command: '{command}', grid: {grid}}}}}"
        results = night(study, config, number, lambda point, number=number: (1 + number) / point.get("batch", 1))
    findings = found(results)
    assert isinstance(findings[-1], ChangeInHistory)
    entries = [Entry(own, sentence(own), "plot", "", SimpleNamespace(shape="", finding=own)) for own in findings]
    assert (leading_plot([(entries, [])])[1].finding is findings[-1]) == is_history


def test_the_history_follows_a_branch_that_moves(study):
    hashes = repository(solver := study.folder / "solver", [{}])
    config = "sweeps: {a: {git: {repo: solver, commits: main}, command: '{source_dir}/s'}}"
    for number, seconds in enumerate((1, 1, 1.3)):
        hashes.append(commit(solver, {}))
        results = night(study, config, number, lambda _, seconds=seconds: seconds)
    (line,) = revision_lines(sweep_of(results))
    assert [change.differences for change in line.changes] == [[f"commit ({hashes[2][:8]}, then {hashes[3][:8]})"]]


def test_a_row_has_its_own_changes_and_history(study):
    hashes, random = repository(study.folder / "solver", [{}] * 4), Random(0)

    def runs(is_slow):
        def rows():
            seconds = {size: (1.3 if is_slow and size == 8 else 1) * random.gauss(1, 0.002) for size in (4, 8)}
            return [Measurement(metric="t", unit="s", value=value, row={"size": n}) for n, value in seconds.items()]

        return [{"round": number, "measurements": rows()} for number in range(5)]

    config = "sweeps: {a: {git: {repo: solver, commits: v1.0..main}, command: '{source_dir}/s', metric: t}}"
    results = plant(study, config, lambda point: runs(point["commit"] in hashes[2:]))
    build_report(results)
    assert [(row["commit"], row["size"]) for row in study.table("sweeps/a/changes.tsv")] == [(hashes[2], "8")]
    assert [str(finding.where) for finding in found(results, ChangeAtCommit)] == ["size=8"]

    for is_slow in (False, True):
        study.write("s.sh", f"# {is_slow}")
        results = plant(study, "sweeps: {a: {command: sh s.sh, metric: t}}", lambda _, is_slow=is_slow: runs(is_slow))
    lines = revision_lines(sweep_of(results))
    assert [(line.label, len(line.changes)) for line in lines] == [("size=4", 0), ("size=8", 1)]


def test_compare_follows_a_sweep_with_one_ref_to_another_commit(study):
    hashes = repository(study.folder / "solver", [{}] * 2)

    def outcome_at(number):
        config = f"sweeps: {{a: {{git: {{repo: solver, commits: '{hashes[number]}'}}, command: '{{source_dir}}/s'}}}}"
        results = plant(study, config, lambda _: [{"metrics": {"wall_s": 1 + number + n / 100}} for n in range(5)])
        return read_outcome(results, results.study())

    assert compare_studies(outcome_at(0), outcome_at(1), 0.05, []).has_regressed
