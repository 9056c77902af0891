import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpsweep.traces.ncu import read_ncu

# A metric's name, its label, its unit, and its values for two launches.
METRICS = [
    ("dram__bytes.sum.per_second", "Memory Throughput", "Gbyte/s", "1,400.25", "9.50"),
    ("gpu__time_duration.sum", "Duration", "ns", "30,000", "10,000"),
    ("sm__warps_active.avg.pct_of_peak_sustained_active", "Achieved Occupancy", "%", "40.50", "80.50"),
    ("sm__maximum_warps_per_active_cycle_pct", "Theoretical Occupancy", "%", "50", "100"),
    ("sm__throughput.avg.pct_of_peak_sustained_elapsed", "Compute (SM) Throughput", "%", "n/a", "12.25"),
    ("gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed", "Memory Throughput", "%", "60", "20"),
    ("launch__registers_per_thread", "Registers Per Thread", "register/thread", "64", "16"),
    ("launch__occupancy_limit_registers", "Block Limit Registers", "block", "4", "16"),
    ("launch__occupancy_limit_warps", "Block Limit Warps", "block", "8", "8"),
]
EXPECTED = {
    "kernel_count": 2,
    "kernel_s": 40e-6,
    "occupancy_pct": 50.5,
    "occupancy_possible_pct": 62.5,
    "compute_pct": 12.25,
    "memory_pct": 50,
    "registers": 64,
    "limited_count.registers": 1,
}
KERNELS = ["scale(float *, int)", "sum"]
LOCALES = [str.maketrans(marks) for marks in ({}, {",": None}, {",": ".", ".": ","}, {",": "\u202f", ".": ","})]


def as_csv(*rows):
    lines = (",".join(f'"{cell}"' for cell in row) for row in rows)
    return "==PROF== Connected to process 7\nthe program's own output\n" + "".join(f"{line}\n" for line in lines)


def raw(metrics=METRICS, locale=LOCALES[0]):
    names, _, units, *launches = zip(*metrics, strict=True)
    rows = [(n, 7, KERNELS[n], *(cell.translate(locale) for cell in cells)) for n, cells in enumerate(launches)]
    return as_csv(("ID", "Process ID", "Kernel Name", *names), ("", "", "", *units), *rows)


def details(metrics=METRICS, locale=LOCALES[0]):
    header = ("ID", "Process ID", "Kernel Name", "Metric Name", "Metric Unit", "Metric Value", "Rule Name")
    rows = [
        (n, 7, KERNELS[n], label, unit, cells[n].translate(locale))
        for n in range(len(metrics[0]) - 3)
        for _, label, unit, *cells in metrics
    ]
    return as_csv(header, *rows)


def duration(unit, *printed):
    return [("gpu__time_duration.sum", "Duration", unit, *printed)]


def values(text):
    return {name: measure.value for name, measure in read_ncu(text).metrics.items()}


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("layout", [raw, details])
def test_both_layouts_in_every_locale(layout, locale):
    text = layout(locale=locale)
    assert values(text) == EXPECTED
    assert {name: list(kernel.limited) for name, kernel in read_ncu(text).kernels.items()} == {
        "scale(float *, int)": ["registers"],
        "sum": [],
    }


def test_the_tables_of_several_processes_add_up():
    assert values(raw() + details() + details())["kernel_count"] == 6


def test_other_tables_between_the_rows_are_passed_over():
    *head, last = details().splitlines(keepends=True)
    assert values("".join([*head, '"GPU ID","GPU Name"\n"0","Some GPU"\n', last])) == EXPECTED


def test_a_summary_counts_its_invocations():
    header = ("Process ID", "Process Name", "Kernel Name", "Invocations", "Metric Name", "Metric Unit", "Average")
    assert values(as_csv(header, (7, "a", "sum", 4, "Duration", "ms", "1.50"))) == {"kernel_count": 4, "kernel_s": 6e-3}


def test_a_duration_that_is_missing_leaves_the_total_out():
    assert values(raw(duration("ns", "5", "n/a"))) == {"kernel_count": 2}


def test_three_digits_after_a_mark_go_by_the_files_other_numbers():
    assert values(raw(duration("us", "1.50", "2,000")))["kernel_s"] == 2001.5e-6
    assert values(raw(duration("us", "1,50", "2,000")))["kernel_s"] == 3.5e-6


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (raw(duration("us", "2,000")), "LC_ALL=C"),
        (raw(duration("cycle", "20")), "not a unit of time"),
        (raw(duration("ns", "fast")), "'fast' is not a number"),
        (raw()[:-3], "line 6 is cut short"),
        (raw()[:-5], "line 6 is cut short"),
        (details()[:-2], "cut short"),
        (as_csv(("ID", "Process ID", "Kernel Name")), "no rows"),
        (as_csv(), "without --csv"),
        ("==ERROR== ERR_NVGPUCTRPERM - no permission\n", "administrator"),
        ("==WARNING== No kernels were profiled.\n", "No kernels"),
    ],
)
def test_a_table_that_cannot_be_read_has_a_cause(text, cause):
    reading = read_ncu(text)
    assert (reading.status, reading.metrics) == ("failed", {})
    assert cause in reading.reason


@given(st.integers(1, 10**10), st.sampled_from(LOCALES), st.sampled_from([("ns", 0), ("usecond", 2), ("ms", 6)]))
def test_a_duration_survives_any_locale_and_unit(nanoseconds, locale, form):
    unit, decimals = form
    per_unit = {"ns": 1, "usecond": 1e3, "ms": 1e6}[unit]
    text = raw(duration(unit, f"{nanoseconds / per_unit:,.{decimals}f}"), locale)
    assert values(text)["kernel_s"] == pytest.approx(nanoseconds / 1e9, rel=0, abs=6e-9)


junk = st.text(max_size=3) | st.sampled_from(['"', ",", "\n", "\0", "e99", "9" * 400, '","'])


@given(st.sampled_from([raw(), details()]), st.lists(st.tuples(st.integers(0, 1200), st.integers(0, 9), junk)))
def test_a_damaged_table_gives_a_cause_or_finite_numbers(text, damage):
    for at, dropped, inserted in damage:
        text = text[:at] + inserted + text[at + dropped :]
    reading = read_ncu(text)
    assert (reading.status == "ok") == bool(reading.metrics) == (not reading.reason)
    assert all(0 <= measure.value < math.inf for measure in reading.metrics.values())
