"""The candidates and groups of a sweep with `tune`."""

from contextlib import chdir
from pathlib import Path

import pytest

from warpsweep.config.file import load_config
from warpsweep.errors import InputError
from warpsweep.planning.searches.space import Space


def configure(study, *keys):
    return study.configure("sweeps:\n  s:\n    shell: echo $a $b $c\n" + "".join(f"    {key}\n" for key in keys))


def test_the_candidates_are_the_points_that_the_grid_would_have(study):
    keys = (
        "cases: {x: , y: {params: {d: 1}}}",
        "grid: {a: [0, 1, 2, 4, 4], b: [1, 2, 3], c: [p, q, r]}",
        "zip: [b, c]",
        "constraints: [a != 0, 4 % a == 0 and a * b < 9]",
        "exclude: [{case: y, c: [p, q]}]",
        "include: [{case: x, a: 9, b: 9, c: z, e: 1}, {case: x, a: 1, b: 1, c: p}]",
        "overrides: [{where: {a: 2}, params: {f: 7}}]",
    )
    (sweep,) = configure(study, *keys).plan().study.sweeps
    with chdir(configure(study, *keys, "tune: {over: [a, b, e]}").folder):
        file = load_config(Path("config/config.yaml"))
    space = Space(file.config.sweeps["s"], file.place.at("sweeps", "s"))
    assert (space.over, [group.values for group in space.groups]) == (list("abec"), [{"case": "x"}, {"case": "y"}])
    points = [(group, number, group.point(number, {})) for group in space.groups for number in range(len(group.rows))]
    assert sorted(point.id for _, _, point in points) == sorted(point.id for point in sweep.points)
    assert all(group.find(point.params) == number for group, number, point in points)


def test_a_million_candidates_are_counted_and_are_no_points(study):
    values = "{from: 1, to: 100, step: 1}"
    plan = configure(study, f"grid: {{a: {values}, b: {values}, c: {values}}}", "constraints: a <= b", "tune:").plan()
    (sweep,) = plan.study.sweeps
    assert (sweep.points, plan.states, len(plan.batches)) == ([], {}, 1)
    assert [search.candidates for search in sweep.tuning.searches] == [505_000]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("tune: {over: [bb]}", "line 5: .*'bb' is not an axis of the grid"),
        ("tune: {over: [a, cpus]}", "line 5: .*'cpus' changes what a job asks Slurm for"),
        ("tune: {largest: b}", "'b' needs numbers"),
        ("tune: {largest: a, budget: 5}", "takes no 'budget'"),
        ("tune: {budget: 0}", "line 5"),
        ("tune: {budget: soon}", "line 5: .*not a time"),
        ("tune: yes", "write {budget: 50}"),
        ("constraints: [a > 5]\n    tune: {}", "line 5: .*leaves no point"),
        ("constraints: [aa > 1]\n    tune: {}", "line 5: .*'aa' is not an axis"),
        ("exclude: [{a: 3}]\n    tune: {}", "line 5: .*matches no point"),
        ("baseline: {a: 1}\n    tune: {}", "line 5: .*several candidates"),
        ("baseline: {a: 1, b: x}\n    tune: {over: a}", "line 5: .*'b' must be in 'over'"),
        ("service: {command: s, ready: r, restart_on: z}", "line 5: .*'z' is not an axis"),
        ("infeasible: '('", "line 5: .*not a regular expression"),
    ],
)
def test_a_mistake_fails_at_planning_with_its_line(study, key, message):
    with pytest.raises(InputError, match=message):
        configure(study, "grid: {a: [1, 2], b: [x, y], cpus: [1]}", key).plan()
