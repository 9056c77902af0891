"""Builds that cannot disturb each other are made side by side."""

from itertools import pairwise

import pytest
from support.tools import need

from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.time_spent import time_spent
from warpsweep.hardware.selection import usable_cpus
from warpsweep.provenance.watching.listener import why_unavailable
from warpsweep.store.folder import Results


def measure(study, script, exits=0):
    """Each build passes its value through the file that `script` names. Returns when each began and ended."""
    need("a seccomp listener and 2 CPUs", why_unavailable() is None and len(usable_cpus()) > 1)
    timed = 'date +%s%N > "$build_dir/times"; echo v=$n > "$file"; sleep 0.4; cp "$file" "$build_dir/k"; rm "$file"'
    study.write("make.sh", f'{script}; {timed}; date +%s%N >> "$build_dir/times"')
    study.configure("""
        sweeps:
          a:
            build: {shell: sh -e make.sh}
            command: cat {build_dir}/k
            grid: {n: [1, 2, 3, 4], size: [1, 2]}
            metrics: {v: 'v=(.)'}
            repeats: 1
            warmup: 0
    """).measure(exits=exits)
    assert {row["n"] == row["median"][0] for row in study.table(metric="v", status="ok")} == {True}
    made = (path.with_suffix("") / "times" for path in Results(study.results).builds.glob("*.json"))
    return sorted(tuple(map(int, path.read_text().split())) for path in made)


def overlaps(times):
    return [ended > began for (_, ended), (began, _) in pairwise(times)]


def test_after_two_builds_alone_the_rest_overlap_and_each_is_made_once(study):
    assert overlaps(measure(study, "file=$(mktemp)")) == [False, False, True]
    results = Results(study.results)
    spent = {part.part: part.seconds for part in time_spent(read_outcome(results, results.study()).sweeps[0].points)}
    assert spent["build"] >= 3 * 0.4
    assert spent["timed"] >= sum(run["metrics"]["wall_s"]["value"] for run in study.records()) - 0.01
    assert "Where the time went" in study.report


@pytest.mark.parametrize(
    "script",
    ["file=k.o", "file=$TMPDIR/k.o", "if [ $n -lt 3 ]; then file=$(mktemp); else file=$TMPDIR/k.o; rm() { :; }; fi"],
)
def test_builds_that_share_a_file_never_count_side_by_side(study, script):
    assert overlaps(measure(study, script)) == [False] * 3


def test_a_build_that_fails_beside_others_fails_only_its_points(study):
    measure(study, "[ $n != 4 ]; file=$(mktemp)", exits=1)
    assert study.by("n") == {"1": "ok", "2": "ok", "3": "ok", "4": "failed"}
