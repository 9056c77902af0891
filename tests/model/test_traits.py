import pytest

from warpsweep.model.study import StudySweep
from warpsweep.model.traits import Traits
from warpsweep.store.format1_traits import traits_of


def stored_sweep(study, sweep):
    planned = study.configure(f"sweeps: {{a: {{{sweep}, params: {{gpus: 0}}}}}}").plan().study.sweeps[0]
    return StudySweep.model_validate_json(planned.model_dump_json())


def test_burn_says_how_long_it_works(study):
    sweep = stored_sweep(study, "workload: burn, grid: {duration: [90s, 2m]}")
    assert [sweep.traits.work_time_s(point.params) for point in sweep.points] == [90, 120]
    assert sweep.traits.plots_telemetry
    assert sweep.traits == traits_of(sweep.program)


@pytest.mark.parametrize("sweep", ["command: 'sleep {duration}'", "cases: {a: {workload: burn}, b: {workload: hpcg}}"])
def test_any_other_duration_is_no_work_time(study, sweep):
    sweep = stored_sweep(study, sweep + ", grid: {duration: [90s]}")
    assert sweep.traits == traits_of(sweep.program) == Traits()
    assert sweep.traits.work_time_s(sweep.points[0].params) is None


def test_a_table_stays_beside_another_case(study):
    sweep = stored_sweep(study, "cases: {a: {command: 'true'}, b: {workload: load}, c: {workload: load}}")
    assert [table.metrics for table in sweep.traits.tables] == [{"gb_per_s", "load_s", "tensors", "bytes"}]
    assert sweep.traits == traits_of(sweep.program)


@pytest.mark.parametrize(
    ("reference", "cache", "metrics", "applies"),
    [
        ("disk", "cold", {}, True),
        ("disk", "warm", {}, False),
        ("disk", "warm", {"disk_bytes": 50, "bytes": 100}, False),
        ("disk", "warm", {"disk_bytes": 51, "bytes": 100}, True),
        ("link", "warm", {}, True),
    ],
)
def test_the_disk_is_no_limit_to_a_cached_file(reference, cache, metrics, applies):
    assert traits_of("load").reference_applies(reference, {"cache": cache}, metrics) is applies
