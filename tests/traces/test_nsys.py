import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.exports import (
    ADD,
    ASYNC,
    COLUMNS,
    MALLOC,
    MEMCPY,
    MEMCPY_PTDS,
    MUL,
    SYNC,
    WAITALL,
    A,
    B,
    S,
    write_export,
)

from warpsweep.errors import InputError
from warpsweep.traces.nsys import batches, read_trace, spans
from warpsweep.traces.nsys.metrics import reading_of
from warpsweep.traces.nsys.trace import Total


@pytest.fixture
def trace_of(tmp_path):
    return lambda **tables: read_trace(write_export(tmp_path, **tables))


def values(trace):
    return {name: measure.value for name, measure in reading_of(trace).metrics.items()}


def test_busy_time_is_a_union_on_each_gpu(trace_of):
    kernels = [(0, 4, 0, A, ADD), (1, 2, 0, A, ADD), (3, 5, 0, A, MUL), (2, 3, 1, A, MUL)]
    trace = trace_of(kernels=kernels, graphs=[(10, 11, 0, A)])
    assert [tuple(kernel.model_dump().values()) for kernel in trace.kernels] == [
        ("add(int)", 2, 5, 1, 4),
        ("mul()", 2, 3, 1, 2),
    ]
    assert (trace.kernel_s, trace.gpu_busy_s, trace.graphs) == (8, 7, Total(1, 1))
    assert [(gpu.number, gpu.busy_s, gpu.idle_s, gpu.first_kernel_s) for gpu in trace.gpus] == [
        (0, 6, 5, 0),
        (1, 1, 10, 2),
    ]


@pytest.mark.parametrize("times", [(9, 8), (0, 0), (5, 0), (None, None), (5, None), (None, 5)])
@pytest.mark.parametrize(("kind", "rest"), [("kernels", (ADD,)), ("graphs", ()), ("copies", (8, 1)), ("memsets", (8,))])
def test_gpu_work_without_times_is_counted_and_never_becomes_idle_time(trace_of, kind, rest, times):
    tables = {"kernels": [(1, 3, 0, A, ADD)], "calls": [(1, 11, A, SYNC, 0)], "waits": [(4, 5, A, WAITALL)]}
    trace = trace_of(**tables | {kind: [*tables.get(kind, []), *[(*times, 0, A, *rest)] * 2]})
    found = values(trace)
    assert (found["untimed_records"], found["kernel_count"], found["kernel_s"]) == (2, 1, 2)
    assert trace.breakdown_s == {"kernels": 2, "unknown": 8}
    assert not [name for name in found if "idle" in name or name.startswith("wait")]
    assert ("first_kernel_s.0" in found) == (kind in ("copies", "memsets"))
    assert f"({kind}: 2)" in reading_of(trace).notes[0]


def test_host_records_without_times_are_counted_and_leave_the_idle_time_known(trace_of):
    trace = trace_of(
        kernels=[(1, 3, 0, A, ADD)],
        calls=[(1, 11, A, SYNC, 0), (0, 0, A, SYNC, 0), (0, 0, A, SYNC, 67)],
        waits=[(5, 4, A, WAITALL)],
        # A range that never ended, and a mark.
        nvtx=[(2, None, A, 59, 0, "step", None), (2, None, A, 34, 0, "mark", None)],
    )
    assert trace.untimed == {"CUDA calls": 1, "MPI calls": 1, "NVTX ranges": 1}
    assert (values(trace)["untimed_records"], values(trace)["gpu_idle_s.0"]) == (3, 8)


def test_kernels_that_all_lack_times_are_not_called_absent(trace_of):
    trace = trace_of(kernels=[(0, 0, 0, A, ADD)])
    assert "kernel_s" not in values(trace)
    assert "no kernels" not in " ".join(reading_of(trace).notes)


def test_copies_by_direction_and_their_overlap(trace_of):
    copies = [(4, 7, 0, A, 6 * S, 1), (6, 8, 0, A, 4 * S, 11), (2, 3, 1, A, S, 2)]
    found = values(trace_of(kernels=[(0, 5, 0, A, ADD)], copies=copies, memsets=[(8, 10, 0, A, 8 * S)]))
    assert {name: value for name, value in found.items() if name.startswith(("copy", "memset"))} == {
        "copy_s": 5,
        "copy_overlap_s": 1,
        "copy_bytes.host_to_device": 10 * S,
        "copy_gb_per_s.host_to_device": 2,
        "copy_bytes.device_to_host": S,
        "copy_gb_per_s.device_to_host": 1,
        "memset_bytes": 8 * S,
        "memset_gb_per_s": 4,
    }
    assert "first_kernel_s.1" not in found


@pytest.mark.parametrize("repeats", [1, 400])
def test_calls_lose_their_suffixes_and_their_repeats(trace_of, repeats):
    calls = [(0, 1, A, MEMCPY, 0), (0, 1, A, MEMCPY, 67), (2, 4, A, MEMCPY_PTDS, 1), (1, 2, A, MALLOC, 67)]
    assert trace_of(calls=[*calls * repeats, (4, 5, A, SYNC, 0)]).api == {
        "cudaMemcpy": Total(2 * repeats, 3 * repeats),
        "cudaStreamSynchronize": Total(1, 1),
    }


def test_start_up_and_waiting_are_told_apart(trace_of):
    trace = trace_of(
        # The first call synchronises, but its time is the context's start-up.
        calls=[(1, 4, A, SYNC, 0), (5, 12, A + 1, SYNC, 0), (15, 20, A, ASYNC, 0)],
        kernels=[(5, 9, 0, A, ADD)],
        copies=[(8, 10, 0, A, 1, 1)],
        waits=[(11, 14, A, WAITALL)],
    )
    assert (trace.wait_busy_s, trace.wait_idle_s, trace.traced_s) == (5, 2, 19)
    assert trace.breakdown_s == {"kernels": 4, "transfers": 1, "cuda_start": 3, "mpi": 3, "wait": 1, "host": 7}


def test_a_process_does_not_wait_for_the_gpu_of_another(trace_of):
    trace = trace_of(kernels=[(0, 1, 0, A, ADD), (0, 9, 1, B, ADD)], calls=[(0, 4, A, SYNC, 0)])
    assert (trace.wait_busy_s, trace.wait_idle_s) == (1, 3)


@pytest.mark.parametrize(
    ("ordinals", "expected"),
    [
        ([(3, 0, 10), (3, 0, 11)], [(0, "big", 3)]),
        ([(3, 0, 10), (0, 0, 11)], [(0, "small", 2), (3, "big", 2)]),
        ([], [(0, "big", 3)]),
    ],
)
def test_an_ordinal_is_not_a_gpus_id(trace_of, ordinals, expected):
    kernels = [(0, 2, 0, A, ADD), (1, 3, 0, B, ADD)]
    trace = trace_of(kernels=kernels, ordinals=ordinals, cards=[(3, 0, "big"), (0, 1, "small")])
    assert [(gpu.number, gpu.name, gpu.busy_s) for gpu in trace.gpus] == expected


def test_an_mpi_call_counts_once_and_ranks_are_compared(trace_of):
    waits = [(0, 2, A, WAITALL), (0, 2, A, WAITALL), (3, 4, A, WAITALL), (0, 2, B, WAITALL)]
    trace = trace_of(waits=waits, ranks=[(A, 1), (B, 0)])
    assert [(rank.number, rank.calls["MPI_Waitall"]) for rank in trace.ranks] == [(0, Total(1, 2)), (1, Total(2, 3))]
    assert values(trace)["imbalance_s.MPI_Waitall"] == 0.5


def test_mpi_as_nvtx_ranges(trace_of):
    naming = [(0, None, A, 75, 1, "MPI", None), (0, None, A, 39, 0, "MPI Rank 7", None)]
    ranges = [(1, 3, A, 59, 1, None, WAITALL), (3, 4, A, 59, 0, "step", None), (0, 5, B, 60, 1, None, MUL)]
    trace = trace_of(nvtx=naming + ranges)
    assert trace.nvtx == {"mul()": Total(1, 5), "step": Total(1, 1)}
    assert (values(trace)["rank"], values(trace)["mpi_s.MPI_Waitall"]) == (7, 2)


def test_a_trace_without_kernels_is_valid(trace_of):
    for trace in (trace_of(), trace_of(**{table: [] for table in COLUMNS})):
        assert values(trace) == {"kernel_count": 0, "kernel_s": 0, "gpu_busy_s": 0}
    assert "kernel_s" not in values(trace_of(graphs=[(0, 1, 0, A)]))


def test_columns_that_an_export_may_lack(tmp_path):
    with closing(sqlite3.connect(path := write_export(tmp_path))) as export:
        export.executescript(
            f"""CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY AS SELECT 0 AS deviceId, 1e9 AS start, 2e9 AS "end";
                CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS SELECT {SYNC} AS nameId, 1e9 AS start, 4e9 AS "end";"""
        )
    trace = read_trace(path)
    assert (trace.copy_s, trace.wait_busy_s, trace.wait_idle_s) == (1, 1, 2)


def test_a_foreign_or_cut_file_is_refused(tmp_path):
    whole = (path := write_export(tmp_path, kernels=[(0, 1, 0, A, ADD)])).read_bytes()
    for content, cause in [
        (b"no database" * 99, "cannot be read as an export"),
        (whole[:-1], "cut short"),
        (whole.replace(b"StringIds", b"Customers"), "no StringIds"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            read_trace(path)


intervals = st.lists(st.tuples(st.integers(1, 40), st.integers(0, 8), st.integers(0, 1)), max_size=25).map(
    lambda rows: [(start, start + length, gpu) for start, length, gpu in rows]
)


def moments(rows, gpus=(0, 1)):
    return {moment for start, end, gpu in rows if gpu in gpus for moment in range(start, end)}


@given(intervals, intervals, intervals, st.integers(1, 30))
def test_times_equal_a_count_of_every_moment(tmp_path_factory, kernels, copies, waits, batch_rows):
    kernels = [*kernels, (0, 1, 0)]
    path = write_export(
        tmp_path_factory.getbasetemp(),
        kernels=[(*row, A, ADD) for row in kernels],
        copies=[(*row, A, 1, 1) for row in copies],
        calls=[(start, end, A + thread, SYNC, 0) for start, end, thread in waits],
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "BATCH_ROWS", batch_rows)
        patch.setattr(spans, "_WINDOW", 3)
        trace = read_trace(path)
    working = moments(kernels + copies)
    assert trace.traced_s == sum(trace.breakdown_s.values()) == max(end for _, end, _ in kernels + copies + waits)
    assert trace.kernel_s == sum(end - start for start, end, _ in kernels)
    assert trace.gpu_busy_s == sum(len(moments(kernels, [gpu])) for gpu in (0, 1))
    assert trace.copy_s == sum(len(moments(copies, [gpu])) for gpu in (0, 1))
    assert trace.copy_overlap_s == sum(len(moments(copies, [gpu]) & moments(kernels, [gpu])) for gpu in (0, 1))
    assert (trace.wait_busy_s, trace.wait_idle_s) == (len(moments(waits) & working), len(moments(waits) - working))
    assert trace.breakdown_s.get("wait", 0) == trace.wait_idle_s
    for gpu in trace.gpus:
        assert gpu.idle_s == trace.traced_s - len(moments(kernels + copies, [gpu.number]))


cells = st.none() | st.integers(-2, 9) | st.sampled_from([A, B, 2**63 - 1, -(2**63), 0.5, 1e300, "MPI", "1,2", b"\xff"])
odd_tables = st.fixed_dictionaries(
    {},
    optional={
        key: st.lists(st.tuples(*(cells for _ in columns.split())), max_size=3) for key, (_, columns) in COLUMNS.items()
    },
)


@given(odd_tables, st.lists(st.tuples(st.integers(0, 10**5), st.integers(0, 255)), max_size=2))
def test_a_damaged_export_is_read_or_refused(tmp_path_factory, tables, damage):
    content = bytearray((path := write_export(tmp_path_factory.getbasetemp(), **tables)).read_bytes())
    for position, byte in damage:
        content[position % len(content)] = byte
    path.write_bytes(content)
    with suppress(InputError):
        assert all(abs(value) < float("inf") for value in values(read_trace(path)).values())
