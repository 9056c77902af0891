"""Any workload gets, through its traits, what the built-in ones get."""

import pytest
from support import planted
from support.findings import facts
from support.records import measured, plant, real_study

from warpsweep.model.machine import Bucket, GpuTelemetry, Telemetry
from warpsweep.model.measurement import Reference
from warpsweep.report.charts.telemetry import telemetry_charts
from warpsweep.report.tables.declared import declared_tables
from warpsweep.sdk import Column, DetailTable, ReferenceExemption, Traits


def with_traits(study, traits, grid, run):
    results = plant(study, planted.config(grid, repeats=1), lambda _: [run])
    stored = results.study()
    stored.sweeps[0].traits = traits
    results.save_study(stored)
    return facts(results)


def test_a_declared_table_has_its_columns_and_the_references_that_apply(study):
    table = DetailTable("fetches", "Fetches", "", (Column("slowest", "wall_s", "max"),), headline="rate")
    run = {
        "metrics": {"rate": measured(50, "rows/s", "higher"), "wall_s": 2},
        "references": [Reference(name="network", metric="rate", value=200)],
    }
    traits = Traits(tables=(table,), reference_exemptions=(ReferenceExemption("network", "source", "local"),))
    (shown,) = declared_tables(with_traits(study, traits, "source: [local, remote]", run).sweep)
    assert [cell.text for cell in shown.head] == ["point", "slowest", "rows/s", "of the network"]
    assert [[cell.plain for cell in row[1:]] for row in shown.rows] == [["2", "50", ""], ["2", "50", "25"]]


@pytest.mark.parametrize("is_declared", [False, True])
def test_a_working_time_gives_a_rate_for_each_watt_and_telemetry_is_plotted(study, is_declared):
    buckets = [Bucket(until_s=60, clock_mhz=1900, temperature_c=60, power_w=500, throttled=0)]
    run = {
        "model": planted.H100,
        "metrics": {"rate": measured(100, "rows/s", "higher"), "wall_s": 66, "energy_j": measured(30_000, "J")},
        "telemetry": Telemetry(gpus=[GpuTelemetry(samples=240, throttled={}, other_processes=0, time_series=buckets)]),
    }
    traits = Traits(work_time_param="span", plots_telemetry=True) if is_declared else Traits()
    known = with_traits(study, traits, "span: 60s, gpu_index: [0, 1]", run)
    (model,) = known.fleet.models
    assert (model.per_watt and model.per_watt.summary.median) == (0.2 if is_declared else None)
    assert sum(bool(chart.marks) for chart in telemetry_charts(known)) == 4 * is_declared


def test_the_stored_loading_study_keeps_its_table(tmp_path):
    (table,) = declared_tables(facts(real_study("loading-study", tmp_path), "loaders").sweep)
    head = [cell.text for cell in table.head]
    assert head == ["point", "path", "tensors", "size", "min", "mean", "max", "GB/s", "of the link", "of the disk"]
    has_disk = {row[0].text: bool(row[-1].text) for row in table.rows}
    assert (has_disk["loader=mmap cache=cold"], has_disk["loader=mmap cache=warm"]) == (True, False)
