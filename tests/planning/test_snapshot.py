from support.study import ROOT

from warpsweep.store.folder import Results
from warpsweep.store.snapshot import Snapshot


def test_a_snapshot_has_the_folders_runs_and_reads_each_once():
    results = Results(ROOT / "tests/data/format-1/results")
    snapshot = Snapshot(results, keeps_runs=True)
    points = [point for sweep in results.study().sweeps for point in sweep.points]
    assert any(results.runs(point.series) for point in points)
    for point in points:
        assert snapshot.all_series(point.id) == results.all_series(point.id)
        assert snapshot.runs(point.series) == results.runs(point.series)
        assert snapshot.runs(point.series) is snapshot.runs(point.series)
    assert snapshot.all_series("absent") == snapshot.runs("absent/revision") == []
