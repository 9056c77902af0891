import pytest

from warpsweep.errors import InputError


def params(study, sweep):
    plan = study.configure(f"sweeps:\n  a:\n    command: 'true'\n    {sweep}").plan()
    return [tuple(point.params.values()) for point in plan.study.sweeps[0].points]


def test_constraints_thin_out_the_grid_but_not_what_is_included(study):
    sweep = """grid: {a: [1, 2, 4], b: [1KiB, 2KiB], c: [x, y]}
    constraints: [a * b <= 2048, "c == 'x' or a == 2"]
    exclude: [{a: 4}]
    include: [{a: 9, b: 9KiB, c: y}]"""
    assert params(study, sweep) == [
        (1, "1KiB", "x"),
        (1, "2KiB", "x"),
        (2, "1KiB", "x"),
        (2, "1KiB", "y"),
        (9, "9KiB", "y"),
    ]


def test_a_constraint_leaves_a_case_without_its_axis_alone(study):
    sweep = "grid: {n: [1, 2, 3]}\n    cases: {p: {params: {most: 1}}, q: }\n    constraints: n <= most"
    assert params(study, sweep) == [("p", 1, 1), ("q", 1), ("q", 2), ("q", 3)]


def test_a_grid_above_the_limit_of_points_may_be_thinned_out(study):
    sweep = "grid: {a: {from: 1, to: 400, step: 1}, b: {from: 1, to: 251, step: 1}}\n    constraints: [a == 7, b < 3]"
    assert params(study, sweep) == [(7, 1), (7, 2)]


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ("[size > 9]", "this leaves no point"),
        ("[sise > 1]", "'sise' is not an axis of this sweep. Did you mean 'size'"),
        ("[size * 2]", "at size=0: it is neither true nor false"),
        ("[4 / size > 1]", "at size=0: it divides by zero"),
        ("[max(size, 1) > 1]", "text with a comma needs quotes"),
        ("['__import__(\"os\")']", "there is no function"),
    ],
)
def test_a_bad_constraint_is_refused_with_its_line(study, constraints, message):
    with pytest.raises(InputError, match=f"line 5.*{message}"):
        params(study, f"grid: {{size: [0, 1]}}\n    constraints: {constraints}")
