import math
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

with_study = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)


def points(study, sweep, name="a", top=""):
    return study.configure(f"{top}\nsweeps: {{{name}: {{{sweep}}}}}").plan().study.sweeps[0].points


def params(study, sweep):
    return [point.params for point in points(study, sweep)]


@pytest.mark.parametrize(
    ("axis", "values"),
    [
        ("7", [7]),
        ("[100k, 1e5, 100_000, 100000, '100k']", [100000, "100k"]),
        ("[128,256,512]", [128, 256, 512]),
        ("{from: 512, to: 8192, times: 2}", [512, 1024, 2048, 4096, 8192]),
        ("{from: 100, to: 100k, times: 10}", [100, 1000, 10000, 100000]),
        ("{from: 8, to: 1, times: 0.5}", [8, 4, 2, 1]),
        ("{from: 0.1, to: 0.3, step: 0.1}", [0.1, 0.2, 0.3]),
        ("{from: 10, to: 1, step: -4}", [10, 6, 2]),
        ("{from: 1GiB, to: 4GiB, times: 2}", ["1GiB", "2GiB", "4GiB"]),
    ],
)
def test_axes(study, axis, values):
    assert [point["n"] for point in params(study, f"command: 'true', grid: {{n: {axis}}}")] == values


def test_zip_exclude_include_and_overrides(study):
    found = points(
        study,
        """command: 'true', params: {fixed: x}, grid: {a: [1, 2], c: [u, v], b: [10k, 20k]}, zip: [[a, b]],
           exclude: [{b: 2e4, c: v}], include: [{a: 9, b: 9, c: w, fixed: y}],
           overrides: [{where: {c: [v, w]}, repeats: 3}, {where: {a: 9}, repeats: 5, params: {cpus: 1}}]""",
        top="defaults: {repeats: 2}",
    )
    assert [(*point.params.values(), point.goal.repeats) for point in found] == [
        (1, 10000, "u", "x", 2),
        (1, 10000, "v", "x", 3),
        (2, 20000, "u", "x", 2),
        (9, 9, "w", "y", 1, 5),
    ]


def test_cases_are_an_axis(study):
    sweep = "command: 'old {n}', grid: {n: 1}, params: {p: 0}, cases: {same: , new: 'new {n}', tuned: {params: {p: 1}}}"
    assert [(point["case"], point["p"]) for point in params(study, sweep)] == [("same", 0), ("new", 0), ("tuned", 1)]
    tasks = [member.task for member in study.plan().batches[0].members]
    assert [task.program.step.argv[0] for task in tasks] == ["old", "new", "old"]


@with_study
@given(st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=3), min_size=1, max_size=3), st.randoms())
def test_a_grid_is_the_product_and_its_order_changes_no_id(study, columns, random):
    def ids(entries):
        return sorted(point.id for point in points(study, f"command: 'true', grid: {{{', '.join(entries)}}}"))

    entries = [f"a{index}: {values}" for index, values in enumerate(columns)]
    expected = ids(entries)
    assert len(set(expected)) == len(expected) == math.prod(len(set(values)) for values in columns)
    assert ids(random.sample(entries, len(entries))) == expected


def test_what_an_id_ignores_and_what_it_does_not(study):
    def id_of(sweep, name="a"):
        return points(study, sweep, name)[0].id

    first = id_of("workload: search, params: {queries: 1k}")
    assert first == id_of(
        "workload: search, grid: {queries: 1000, gpus: 1, mig: none, keep_hits: off}, repeats: 2", "b"
    )
    assert first != id_of("workload: search, params: {queries: 1k, gpus: 0}")
    assert id_of("command: 'echo   a'") == id_of("command: echo a") != id_of("command: echo b")
    assert id_of("command: echo a") != id_of("command: echo a, params: {gpus: 1}")
    assert id_of('shell: "a \\nb\\n"') == id_of('shell: "a\\nb"')
    assert id_of("command: a, params: {gpu_type: H100}") == id_of("command: a, params: {gpu_type: h100, gpus: 1}")


def test_ids_are_the_same_in_every_release(study):
    assert points(study, "workload: search, params: {queries: 1k}")[0].id == "ae3ca6e18632"
    assert points(study, "command: 'echo bw={n}', params: {n: 1k}")[0].id == "ff4f896f2cda"


@pytest.mark.parametrize(
    ("keys", "edited", "is_stale"),
    [
        ("command: sh run.sh", "run.sh", True),
        ("command: 'sh {name}.sh', params: {name: run}", "run.sh", True),
        ("shell: 'sh run.sh | cat'", "run.sh", True),
        ("command: sh inner.sh, workdir: sub", "sub/inner.sh", True),
        ("command: 'true', before: sh run.sh", "run.sh", True),
        ("command: 'true', setup: [source run.sh]", "run.sh", True),
        ("command: 'true', depends: [sub]", "sub/inner.sh", True),
        ("command: 'true', files: ['*.txt']", "out.txt", True),
        ("command: 'true', build: {command: make, sources: [out.txt]}", "out.txt", True),
        ("shell: 'cd sub && sh inner.sh'", "sub/inner.sh", True),
        ("command: python -m sub.tool", "sub/tool.py", True),
        ("command: sh run.sh --output out.txt", "out.txt", False),
        ("shell: 'echo true > run.sh; sh run.sh'", "run.sh", False),
    ],
)
def test_what_an_edit_makes_stale(study, keys, edited, is_stale):
    for name in ("run.sh", "sub/inner.sh", "sub/tool.py", "out.txt"):
        study.write(name, "one")
    (before,) = points(study, keys)
    study.write(edited, "other")
    (after,) = points(study, keys)
    assert after.id == before.id
    assert (after.revision != before.revision) == is_stale


def test_a_binary_is_part_of_the_revision_unless_before_makes_it(study):
    def revisions():
        befores = ("sync", "cc -o program main.c")
        return [points(study, f"command: ./program, before: {before}")[0].revision for before in befores]

    study.write("program", "\x7fELF one")
    first = revisions()
    study.write("program", "\x7fELF other")
    assert [old != new for old, new in zip(first, revisions(), strict=True)] == [True, False]


def test_a_script_goes_by_content_and_an_input_file_by_time(study):
    script, data = study.write("run.sh", "true"), study.write("data.bin", "x")
    sweep = "command: sh run.sh, files: [data.bin]"
    first = points(study, sweep)[0].revision
    os.utime(script, (1, 1))
    assert points(study, sweep)[0].revision == first
    os.utime(data, (1, 1))
    assert points(study, sweep)[0].revision != first


def test_a_point_in_two_sweeps_is_measured_once(study):
    plan = study.configure("sweeps: {a: {command: 'true', repeats: 2}, b: {command: 'true', repeats: 5}}").plan()
    assert [member.work for batch in plan.batches for member in batch.members] == [5]


def test_a_mig_point_has_one_device(study):
    (point,) = points(study, "command: 'true', params: {gpus: 2, mig: 1g.10gb}")
    assert "A MIG point has one device" in point.skip_reason


def test_an_axis_that_no_command_mentions_is_pointed_out(study):
    plan = study.configure("sweeps: {a: {command: 'echo {n}', grid: {n: [1, 2], blok: [1, 2], env.X: [1, 2]}}}").plan()
    assert plan.warnings == ["Sweep a varies 'blok', but its commands never mention it."]


def test_a_script_that_is_not_there_is_pointed_out(study):
    assert study.configure("sweeps: {a: {command: python nope.py}}").plan().warnings == [
        "A command names nope.py, which does not exist here."
    ]


def test_in_a_range_of_memory_g_is_a_unit(study):
    sweep = "command: 'true', grid: {memory: {from: 1G, to: 4G, times: 2}}"
    assert [point["memory"] for point in params(study, sweep)] == [2**30, 2**31, 2**32]


@pytest.mark.parametrize(("timeout", "count"), [("10m", 1), ("11m", 0)])
def test_a_duration_that_cannot_end_in_time_is_a_warning(study, timeout, count):
    config = f"sweeps: {{a: {{workload: burn, params: {{gpus: 0, duration: 10m}}, timeout: {timeout}}}}}"
    warning = "Sweep a has a duration of 10m, so it will pass its timeout of 10 min."
    assert study.configure(config).plan().warnings == [warning] * count


def test_include_needs_no_grid(study):
    plan = study.configure("sweeps: {a: {command: 'echo {n} {m}', include: [{n: 1, m: x}, {n: 2, m: y}]}}").plan()
    assert [point.params for point in plan.study.sweeps[0].points] == [{"n": 1, "m": "x"}, {"n": 2, "m": "y"}]
