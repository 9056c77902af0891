import shutil

import pytest
from support.findings import facts, found, remarks
from support.planted import config
from support.records import STUDIES, plant

from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.findings.caveats import Caveat, CorrectedRuns, EarlierRuns, LastMatchUsed, UntimedRecords
from warpsweep.analysis.findings.finding import Finding, Setting
from warpsweep.analysis.findings.remarks import UncheckedStoredRuns
from warpsweep.analysis.findings.traces.profiles import LargestPart
from warpsweep.metrics.patterns import match_last
from warpsweep.report.findings.statements import Statement, leading
from warpsweep.report.sentences import sentence
from warpsweep.report.tables.points import points_table
from warpsweep.report.tables.profiles import traces_table
from warpsweep.report.terminal import describe_sweeps
from warpsweep.store.folder import Results


@pytest.mark.parametrize(("output", "used"), [("t=9\nt=2", [2]), ("t=2\nt=2", []), ("t=2", [])])
def test_a_pattern_that_matched_several_values_says_which_it_used(study, output, used):
    run = {"metrics": {"wall_s": 1}, "matches": {"t=(.*)": [match_last("t=(.*)", output)]}}
    results = plant(study, config("n: 1", "metrics: {t: 't=(.*)'}", 1), lambda _: [run])
    caveats = found(results, LastMatchUsed)
    assert [(caveat.metrics, caveat.used.value) for caveat in caveats] == [(("t",), value) for value in used]


def test_a_caveat_is_never_cut():
    caveat = Statement(EarlierRuns((Setting(),), ("failed",)), None)
    assert leading([*[Statement(Finding(), None)] * 6, caveat], most=2)[2:] == [caveat]


@pytest.mark.parametrize(("rest", "hides_gpu_work"), [("unknown", True), ("host", False)])
def test_untimed_records_are_stated_and_explain_nothing(study, rest, hides_gpu_work):
    trace = {"traced_s": 10, "untimed_records": 7, "breakdown_s.kernels": 1, f"breakdown_s.{rest}": 9}
    runs = [{"metrics": {"wall_s": 10}}, {"kind": "nsys", "metrics": {f"nsys.{name}": trace[name] for name in trace}}]
    results = plant(study, config("n: 1", "profile: [nsys]", 1), lambda _: runs)
    (caveat,) = found(results, UntimedRecords)
    assert (caveat.record_count, caveat.hides_gpu_work) == (7, hides_gpu_work)
    assert bool(found(results, LargestPart)) != hides_gpu_work
    assert traces_table(facts(results)).rows[0][0].below == "7 records without times"


@pytest.fixture
def format_1(tmp_path):
    return shutil.copytree(STUDIES.parent / "format-1-study/results", tmp_path / "results")


def test_stored_runs_that_are_corrected_say_so(format_1):
    results = Results(format_1)
    by_sweep = {sweep.name: found(results, CorrectedRuns, sweep.name) for sweep in results.study().sweeps}
    corrections = {name: (own[0].stored, own[0].corrected.value) for name, own in by_sweep.items() if own}
    assert corrections == {"part-of-a-number": (3, 1250), "other-unit": (250, 0.25)}
    assert not remarks(results, UncheckedStoredRuns, "sound")


def test_stored_runs_without_their_logs_are_said_to_be_unchecked(format_1):
    for log in format_1.rglob("*.log"):
        log.unlink()
    assert list(remarks(Results(format_1), UncheckedStoredRuns, "sound").values()) == [["n=1", "n=2"]]


def test_earlier_runs_are_marked_in_the_report_and_the_terminal(study):
    results = plant(study, config("n: [1, 2]", repeats=1), lambda _: [{"metrics": {"wall_s": 1}}])
    assert found(results, Caveat) == []
    stored = results.study()
    point = stored.sweeps[0].points[1]
    point.earlier_series, point.series = point.series, f"{point.series}.2"
    results.save_study(stored)
    (caveat,) = found(results, Caveat)
    assert caveat == EarlierRuns((Setting((("n", 2),)),), ("pending",))
    assert [bool(row[1].below) for row in points_table(facts(results), {}, 10).rows] == [False, True]
    assert sentence(caveat).text in describe_sweeps(read_outcome(results, stored, shows_earlier_series=False).sweeps)
