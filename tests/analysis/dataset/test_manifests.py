from support.findings import remarks
from support.planted import config
from support.records import plant

from warpsweep.analysis.comparisons.folder_differences import Difference
from warpsweep.analysis.comparisons.folders import compare_studies
from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.findings.remarks import DifferentSystems, Unwatched
from warpsweep.model.manifest import Manifest
from warpsweep.store.folder import Results

OLD = Manifest(recorded={"libc.so.6": "old", "libm.so.6": "same"})
NEW = Manifest(recorded={"libc.so.6": "new", "libm.so.6": "same", "libz.so.1": "only here"})


def having(study, *by_point):
    def runs(point):
        return [{"metrics": {"wall_s": 1}, "manifests": [manifest.id for manifest in by_point[point["n"]]]}]

    results = plant(study, config(f"n: {list(range(len(by_point)))}", repeats=1), runs)
    for manifest in (manifest for own in by_point for manifest in own):
        results.add_manifest(manifest)
    return results


def test_a_system_file_that_differs_between_a_sweeps_runs_is_named(study):
    (remark,) = remarks(having(study, [OLD], [NEW]), DifferentSystems)
    assert remark.differences == (("libc.so.6", ("new", "old")),)


def test_two_files_of_one_name_in_every_run_are_no_difference(study):
    assert not remarks(having(study, [OLD, NEW], [NEW, OLD]), DifferentSystems)


def test_what_was_not_watched_is_said_with_its_points(study):
    results = having(study, [OLD], [OLD, Manifest(unwatched=("Planted.",))])
    assert remarks(results, Unwatched) == {Unwatched("Planted."): ["n=1"]}


def test_compare_names_a_system_file_that_differs(study):
    sides = []
    for place, manifest in enumerate((OLD, NEW)):
        results = Results(having(study, [manifest]).root.rename(study.folder / f"side{place}"))
        sides.append(read_outcome(results, results.study()))
    assert compare_studies(*sides, 0.05, []).differences == [Difference("libc.so.6", ["old"], ["new"])]
