"""A row's axes, wherever an axis works. The runs are planted."""

import sqlite3
from contextlib import closing
from random import Random

import pytest
from support.findings import facts, found, remarks, sweep_of
from support.records import measured, plant

import warpsweep
from warpsweep.analysis.comparisons.folders import compare_studies
from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.findings.baselines import BeatsBaseline, GroupFinding
from warpsweep.analysis.findings.frontier import Unbeaten
from warpsweep.analysis.findings.remarks import MissingAxis, NoBaselineRow, NotSettled, RowLacksRuns
from warpsweep.analysis.findings.traces.ranks import SlowRank
from warpsweep.errors import InputError
from warpsweep.model.measurement import Measurement
from warpsweep.report.build import build_report

SIZES = (1, 10, 100, 1000)


def with_rows(study, rows_of, more="", grid="kind: [loop, copy]"):
    """`rows_of(params, run)` gives each row's labels and its seconds."""
    random = Random(0)

    def measurements(params, run):
        own = [
            Measurement(metric="t", value=value * random.gauss(1, 0.002), unit="s", row=row)
            for row, value in rows_of(params, run)
        ]
        return [Measurement(metric="wall_s", value=random.gauss(1, 0.002), unit="s"), *own]

    config = f"sweeps: {{a: {{command: 'true {{kind}}', repeats: 6, metrics: {{t: {{}}}}, grid: {{{grid}}}, {more}}}}}"
    return plant(
        study, config, lambda params: [{"round": run, "measurements": measurements(params, run)} for run in range(6)]
    )


def copying(params, _run):
    """The copy has a larger fixed cost, and is twice as fast for each unit."""
    fixed, each = (10, 2) if params["kind"] == "loop" else (20, 1)
    return [({"size": size}, fixed + each * size) for size in SIZES]


def test_rows_are_in_every_table_with_their_verdicts_and_fits(study):
    build_report(with_rows(study, copying, "baseline: {kind: loop}"))
    verdicts = {row["size"]: row["verdict"] for row in study.table(kind="copy", metric="t")}
    assert verdicts == {"1": "worse", "10": "same", "100": "better", "1000": "better"}
    assert [row["size"] for row in study.table(metric="wall_s")] == ["", ""]
    assert len(study.table("sweeps/a/timings.tsv", metric="t", size="100")) == 12
    (fixed,) = study.table("sweeps/a/scaling.tsv", x="size", kind="copy", quantity="fixed")
    assert float(fixed["value"]) == pytest.approx(20, rel=0.01)
    with closing(sqlite3.connect(study.results / "results.sqlite")) as database:
        query = "SELECT metric, count(*) FROM summary WHERE row IS NULL OR json_extract(row, '$.size') = 10 GROUP BY 1"
        assert database.execute(query).fetchall() == [("t", 2), ("wall_s", 2)]
    summary = warpsweep.load(study.results).summary
    assert (summary["size"].dtype, sorted(summary["size"].dropna().unique())) == ("Int64", list(SIZES))
    assert "t against size" in study.report
    assert "With size=1k, kind=copy cuts t by" in study.report


def test_holm_counts_the_rows(study):
    def rows(params, run):
        noise = 1 + 0.1 * (run % 2) * (params["kind"] == "copy")
        return [({"size": 0}, noise * (1.06 if params["kind"] == "copy" else 1))] + [
            ({"size": size}, noise * (0.954 if params["kind"] == "copy" else 1)) for size in range(1, count)
        ]

    verdicts = []
    for count in (1, 100):
        study.results = study.folder / f"results{count}"
        view = facts(with_rows(study, rows, "baseline: {kind: loop}")).views[0]
        verdicts += [
            comparison.verdict
            for comparison in view.analysis.against_baseline
            if comparison.verdict and not comparison.point.params["size"]
        ]
    assert verdicts == ["worse", "unclear"]


def test_a_baseline_may_be_a_row_and_a_taken_name_gets_a_prefix(study):
    def rows(_params, _run):
        return [({"kind": "x", "status": "y", "impl": impl}, seconds) for impl, seconds in (("old", 2), ("new", 1))]

    results = with_rows(study, rows, "baseline: {impl: old}")
    build_report(results)
    row = study.table(impl="new", kind="copy")[0]
    assert (row["row.kind"], row["row.status"], row["status"], row["verdict"]) == ("x", "y", "ok", "better")
    assert {row["verdict"] for row in study.table(metric="wall_s")} == {""}
    assert {str(finding.gain.subject) for finding in found(results, BeatsBaseline)} == {"impl=new"}


@pytest.mark.parametrize(
    ("more", "remark"),
    [("baseline: {size: 7}", NoBaselineRow(8)), ("x: bytes", MissingAxis("bytes"))],
)
def test_what_the_config_names_and_no_run_gives_is_a_warning(study, more, remark):
    assert remark in remarks(with_rows(study, copying, more))


def test_a_row_that_some_runs_lack_says_so(study):
    results = with_rows(study, lambda params, run: copying(params, run)[: 3 if run < 2 else 4], grid="kind: [loop]")
    assert remarks(results, RowLacksRuns) == {RowLacksRuns(): ["size=1k"]}
    rows = facts(results).views[0].sweep.points
    assert [row.reason for row in rows] == ["", "", "", "Only 4 of the 6 runs have all of this row."]


def test_expect_holds_each_row_and_an_override_may_choose_rows(study):
    more = """expect: {t: {max: 150000ms}}, overrides: [
        {where: {size: 1000}, expect: {t: {max: 1500}}}, {where: {size: 5, kind: copy}, expect: {t: {max: 1}}}]"""
    loop, copy = sweep_of(with_rows(study, copying, more)).points
    assert [dict(row)["size"] for row in loop.unmet_by_row] == [100, 1000]
    assert loop.unmet[0].startswith("At size=100: Expected t of at most 150000 ms, but it is 2")
    assert copy.unmet == ["Expected t of at most 1 for size=5, but no run has reported it."]


def test_compare_judges_each_row(study):
    sides = []
    for name, factor in (("a", 1), ("b", 1.5)):
        study.results = study.folder / name
        results = with_rows(
            study,
            lambda _params, _run, factor=factor: [({"size": 1}, 1), ({"size": 2}, factor), ({"size": 9 * factor}, 1)],
            grid="kind: [loop]",
        )
        sides.append(read_outcome(results, results.study()))
    comparison = compare_studies(*sides, 0.05, [])
    assert [change.point.label for change in comparison.changes if change.verdict == "worse"] == ["size=2"]
    assert [row.label for row in comparison.only_before] == ["size=9"]


@pytest.mark.parametrize(("left", "lost"), [(0, "t"), (3, f"the row size={SIZES[3]}")])
def test_compare_fails_where_a_point_has_lost_its_table_or_a_row(study, left, lost):
    sides = []
    for name, count in (("a", 4), ("b", left)):
        study.results = study.folder / name
        rows = [Measurement(metric="t", value=1, row={"size": size}) for size in SIZES[:count]]
        run = {"measurements": [Measurement(metric="wall_s", value=1), *rows]}
        results = plant(study, "sweeps: {a: {command: 'true', repeats: 1}}", lambda _, run=run: [run])
        sides.append(read_outcome(results, results.study()))
    assert [metric for _, metric in compare_studies(*sides, 0.05, []).lost] == [lost]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("x: sise", "'sise' is not an axis or a metric. Did you mean 'size'"),
        ("baseline: {sise: 1}", "'sise' is not an axis"),
        ("scaling: {workers: weak}", "'workers' is not an axis"),
        ("overrides: [{where: {size: 1}, repeats: 3}]", "can only have 'expect'"),
    ],
)
def test_a_name_that_no_run_can_give_is_refused_before_any(study, more, message):
    with pytest.raises(InputError, match=message):
        study.configure(
            f"sweeps: {{a: {{command: 'true', rows: {{pattern: '(?P<size>.) (?P<t>.)', axes: size}}, {more}}}}}"
        ).plan()


def test_the_largest_loss_follows_the_largest_gain(study):
    gain, loss, *_ = found(with_rows(study, copying, "baseline: {kind: loop}"), GroupFinding)
    assert [str(finding.where[0]) for finding in (gain, loss)] == ["size=1k", "size=1"]


def test_an_axis_of_json_lines_needs_no_declared_metric(study):
    def planned(more):
        return study.configure(f"sweeps: {{a: {{command: sh bench.sh, {more}}}}}").plan().study.sweeps[0]

    study.write("bench.sh", "exec another-program")
    assert planned("baseline: {row.impl: naive}").row_baseline == {"impl": "naive"}
    with pytest.raises(InputError, match="'size' is not an axis"):
        planned("x: size")
    study.write("bench.sh", "cat lines >> $WARPSWEEP_METRICS")
    sweep = planned("x: size, baseline: {impl: naive}")
    assert (sweep.x, sweep.row_baseline) == ("size", {"impl": "naive"})


def test_a_rank_that_is_slow_in_one_row(study):
    random = Random(0)

    def timed(size):
        each = [(1.5 if (rank, size) == (2, 10) else 1) * random.gauss(1, 0.002) for rank in range(4)]
        return Measurement(metric="t", value=max(each), unit="s", row={"size": size}, each=each)

    runs = [{"ranks": 4, "measurements": list(map(timed, SIZES))} for _ in range(6)]
    (slow,) = found(plant(study, "sweeps: {a: {command: 'true', repeats: 6}}", lambda _: runs), SlowRank)
    assert (slow.rank, str(slow.setting), slow.ratio.value) == (2, "size=10", pytest.approx(1.5, rel=0.01))


def test_weak_scaling_along_an_axis_of_the_users_own(study):
    config = """sweeps: {a: {command: 'true {workers} {n}', repeats: 1, grid: {workers: [1, 2, 4], n: [10, 20, 40]},
        zip: [workers, n], scaling: {workers: weak}}}"""
    results = plant(study, config, lambda params: [{"metrics": {"wall_s": {1: 8, 2: 10, 4: 16}[params["workers"]]}}])
    speedups = facts(results).analysis.scaling.speedups
    assert [ratio.quantities["efficiency"].value for ratio in speedups] == pytest.approx([1, 0.8, 0.5])


def test_a_metric_on_the_x_axis_has_a_frontier(study):
    served = {(8, 1): (10, 20), (8, 16): (80, 50), (8, 64): (82, 400), (32, 1): (9, 25), (32, 16): (70, 60)}
    served[32, 64] = (200, 150)

    def runs(params):
        rate, latency = served[params["batch"], params["load"]]
        return [{"metrics": {"req_per_s": measured(rate, "req/s"), "p99_ms": measured(latency, "ms"), "wall_s": 1}}]

    config = """sweeps: {a: {command: 'true {batch} {load}', repeats: 1, grid: {batch: [8, 32], load: [1, 16, 64]},
        metrics: {req_per_s: {}, p99_ms: {}}, x: req_per_s}}"""
    (finding,) = found(results := plant(study, config, runs), Unbeaten)
    assert [str(setting) for setting, _ in finding.positions] == [
        "batch=8 load=1",
        "batch=8 load=16",
        "batch=32 load=64",
    ]
    build_report(results)
    assert "p99 time against req_per_s" in study.report


@pytest.mark.parametrize(
    ("take", "step_s", "how"),
    [
        ("median", lambda step: 1, None),
        ("median", lambda step: 1 + 0.9**step, "falling"),
        ("median", lambda step: 1 + step / 100, "rising"),
        ("median", lambda step: 1 if step else 30, None),
        ("mean", lambda step: 1 if step else 30, "first"),
        ("min", lambda step: 1 + 0.9**step, None),
    ],
)
def test_samples_that_have_not_settled(study, take, step_s, how):
    random = Random(0)

    def run():
        samples = [50, *(step_s(step) * random.gauss(1, 0.03) for step in range(30))]
        return {"metrics": {"t": measured(1, "s", samples=samples, skipped=1)}}

    config = f"sweeps: {{a: {{command: 'true', metrics: {{t: {{take: {take}}}}}}}}}"
    results = plant(study, config, lambda _: [run() for _ in range(5)])
    assert list(remarks(results, NotSettled)) == ([NotSettled("t", how)] if how else [])
