from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from warpsweep.hardware.selection import Hardware
from warpsweep.model.job import Program, Request, Step, Task
from warpsweep.model.point import Goal
from warpsweep.model.run import Conditions
from warpsweep.planning.packing import Pending, pack


def pending(series="p", gres="gpu:1", earlier_run_s=None, points_per_job=None, timeout_s=3600):
    task = Task(
        series=series,
        label="",
        goal=Goal(repeats=4),
        warmup=1,
        conditions=Conditions(timeout_s=timeout_s),
        hardware=Hardware(),
        program=Program(step=Step(), values={}),
    )
    request = Request(partition="gpu", gres=gres, cpus=4, memory_mib=1, time_s=3600)
    return Pending(task, request, work=4, warm_ups=1, earlier_run_s=earlier_run_s, points_per_job=points_per_job)


def sizes(members):
    return [len(batch.members) for batch in pack(members)]


def test_points_without_timings_go_a_hundred_a_job():
    assert sizes([pending()] * 10_000) == [100] * 100


def test_earlier_timings_fill_a_job():
    assert sizes([pending(earlier_run_s=100)] * 12) == [5, 5, 2]
    assert sizes([pending(earlier_run_s=9000)] * 2) == [1, 1]
    assert sizes([pending(earlier_run_s=0.01)] * 1500) == [1000, 500]


def test_points_per_job_overrides_timings():
    assert sizes([pending(earlier_run_s=9000, points_per_job=3)] * 7) == [3, 3, 1]


def test_a_job_asks_for_no_more_time_than_its_timeouts_can_use():
    assert pack([pending(timeout_s=60)])[0].request.time_s == 600
    assert pack([pending(timeout_s=1000)])[0].request.time_s == 3600


@given(st.lists(st.tuples(st.sampled_from(["gpu:1", "gpu:2"]), st.none() | st.floats(0, 2000)), max_size=60))
def test_every_point_is_in_one_job_of_its_own_hardware_that_it_fits(requests):
    batches = pack(pending(str(index), *request) for index, request in enumerate(requests))
    assert sorted(int(member.task.series) for batch in batches for member in batch.members) == list(
        range(len(requests))
    )
    for batch in batches:
        assert {member.request.gres for member in batch.members} == {batch.request.gres}
        assert len(batch.members) == 1 or sum(member.expected_s or 0 for member in batch.members) <= 3600


def test_a_sweep_that_fits_into_one_job_is_not_split():
    def sweep(name, points):
        return [replace(pending(), sweep=name)] * points

    assert sizes(sweep("a", 27) + sweep("b", 3) + sweep("c", 100) + sweep("d", 10) + sweep("e", 150)) == [
        30,
        100,
        100,
        60,
    ]
