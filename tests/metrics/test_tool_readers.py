"""The readers of tools that need a GPU or a cluster, on short texts in their formats."""

import json

import pytest

from warpsweep.metrics.files import read_file

NCCL = """#                                 out-of-place                       in-place
{}
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 3.25
"""
OSU = "# OSU MPI Test v7.5\n# Datatype: MPI_CHAR.\n"
MATRICES = """nvbandwidth Version: v0.7
Running device_to_device_memcpy_read_ce.
memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)
           0         1
 0       N/A    170.25
 1    171.50       N/A

SUM device_to_device_memcpy_read_ce 341.75

Waived:
Running host_device_latency_sm.
memory latency SM CPU(row) <-> GPU(column) (ns)
           0         1
 0    600.25    610.50

SUM host_device_latency_sm 1210.75
"""
D2D = "device_to_device_memcpy_read_ce"
GDSIO = (
    "IoType: READ XferType: GPUD Threads: 4 DataSetSize: 8192/8192(KiB) IOSize: 1024(KiB) Throughput: 2.500000 GiB/sec, "
    "Avg_Latency: 130.250000 usecs ops: 50 total_time 2.000000 secs\n"
)
MDRUN = """Started mdrun on rank 0
               Core t (s)   Wall t (s)        (%)
       Time:      800.000      100.250      798.0
                 (ns/day)    (hour/ns)    (ms/step)  (Matom*steps/s)
Performance:       40.125        0.598        4.307            2.861
"""
VLLM = {"num_prompts": 10, "completed": 10, "request_throughput": 2.5, "p99_ttft_ms": 80.5, "request_goodput": None}


BOTH_WAYS = {
    "name": "both",
    "bandwidth_description": "GPU(column) Total bandwidth",
    "bandwidth_matrix": [[1], [1], [2]],
}
FIO_2 = {"io_bytes": 8, "bw": 4, "iops": 1, "lat": {"mean": 2.5}, "clat": {"percentile": {"99.000000": 7}}}


def hyperfine_2(exit_code):
    runs = [{"time_wall_clock": {"value": value}, "exit_code": exit_code} for value in (1, 2, 6)]
    result = {"command": "sleep 2", "name": "nap", "measurements": runs, "summary": {"time_wall_clock": {"mean": 3}}}
    return json.dumps({"results": [result]})


def nvbench(**state):
    summary = {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "0.25"}]}
    states = [
        {"name": "N=1", "summaries": [summary], "is_skipped": False},
        {"name": "N=2", "is_skipped": True, **state},
    ]
    return json.dumps({"benchmarks": [{"name": "copy", "states": states}]})


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "file").write_text(text)
        return read_file(tmp_path / "file")

    return read


@pytest.mark.parametrize(
    "line",
    [
        "  1024  256  float  sum  -1  1.2e+07  1.50  2.75  0  11.5  1.25  2.50  0",
        "  1024  256  float  sum  1.2e+07  1.50  2.75  2e-07  11.5  1.25  2.50  2e-07",
        "  1024  256  float  1.2e+07  1.50  2.75  0e+00  11.5  1.25  2.50  N/A",
        "  1024  256  float  none  0  1.2e+07  1.50  2.75  0  11.5  1.25  2.50  0  2026-01-02 03:04:05",
        "  1024  256  float  sum  -1  1.2e+07  1.50  2.75  0  9.0  9.5  9.4  1.2  11.5  1.25  2.50  0  9.0  9.5  9.4  1.2",
        " [1,0]<stdout>:  1024  256  float  sum  -1  1.2e+07  1.50  2.75  0  11.5  1.25  2.50  0",
        " 0:   1024  256  float  sum  -1  1.2e+07  1.50  2.75  0  11.5  1.25  2.50  0",
        "  1024  256  float  sum  -1node:7:7 [0] NCCL INFO Connected\n  1.2e+07  1.50  2.75  0  11.5  1.25  2.50  0",
        "[0]  1024  256  float  sum  -1[0] n:7:7 [0] NCCL INFO Algo 0\n[0]  1.2e+07  1.50  2.75  0  11.5  1.25  2.50  0\t",
        "# bytes N type op time algbw busbw res\n  1024  256  char  sum  12000.000  1.50  2.75  0e+00  0.0115  1.25  2.50  0e+00",
    ],
)
def test_the_layouts_of_nccl_tests(read, line):
    found = {(m.metric, m.row.get("size")): m.value for m in read(NCCL.format(line)).measurements}
    expected = {"time_us": 1.2e7, "algbw": 1.5, "busbw": 2.75, "in_place_time_us": 11.5, "in_place_algbw": 1.25}
    assert found == {(name, 1024): value for name, value in expected.items()} | {
        ("in_place_busbw", 1024): 2.5,
        ("avg_busbw", None): 3.25,
    }


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        (OSU + "# Size      Bandwidth (MB/s)   Validation\n1   0.95   Pass\n", "osu", {("mb_per_s", 1): 0.95}),
        (OSU + "# Size     Latency (us)\n# Datatype: MPI_CHAR.\n0   4.06\n", "osu", {("latency_us", 0): 4.06}),
        (
            OSU + "# Size   MB/s   Messages/s\n2   2.5   1250000.00\n",
            "osu",
            {("mb_per_s", 2): 2.5, ("messages_per_s", 2): 1.25e6},
        ),
        (OSU + "# Size   Bandwidth (MB/s) P50 Tail BW(MB/s)\n1   0.95   0.9\n", "osu", {("mb_per_s", 1): 0.95}),
        (hyperfine_2(0), "hyperfine", {("median_s", "nap"): 2, ("mean_s", "nap"): 3}),
        (
            "Benchmark 1: nap (3 runs)\n     mean ± σ  min … max\n  Wall Time  500.0 ms  ±  1.0 ms   250.0 ms  …  750.0 ms  -2%\n",  # noqa: RUF001
            "hyperfine",
            {("mean_s", "nap"): 0.5, ("min_s", "nap"): 0.25, ("max_s", "nap"): 0.75},
        ),
        (
            "Benchmark 1: nap\nits output\n  Time (abs ≡):  500.0 ms   [User: 250.0 ms, System: 1.000 s]\n",
            "hyperfine",
            {("mean_s", "nap"): 0.5, ("user_s", "nap"): 0.25, ("system_s", "nap"): 1},
        ),
        (
            json.dumps({"fio version": "2", "jobs": [{"jobname": "a", "error": 0, "read": FIO_2}]}),
            "fio",
            {
                (name, "a", "read"): value
                for name, value in {"kib_per_s": 4, "iops": 1, "latency_ns": 2500, "p99_latency_ns": 7000}.items()
            },
        ),
        (
            json.dumps({"nvbandwidth": {"testcases": [BOTH_WAYS | {"sum": 2}]}}),
            "nvbandwidth",
            {("sum_gb_per_s", "both_total"): 2},
        ),
        (
            "    (Mnbf/s)   (GFlops)   (ns/day)  (hour/ns)\nPerformance:   100.5   7.25   40.125   0.598\n",
            "gromacs",
            {("ns_per_day",): 40.125},
        ),
        (
            json.dumps({"request_throughput": 1, "mean_tpot_ms": 0, "mean_itl_ms": float("nan"), "p99_itl_ms": 3}),
            "vllm",
            {("req_per_s",): 1, ("p99_itl_ms",): 3},
        ),
        (OSU + "# Avg Latency(us)\n     7.25\n", "osu", {("latency_us",): 7.25}),
        (
            OSU
            + "# Overall = Coll. Init\n\n# Size   Overall(us)   Pure Comm.(us)   Overlap(%)\n4   9.5   5.5   16.5\n",
            "osu",
            {("latency_us", 4): 9.5, ("communication_us", 4): 5.5, ("overlap_pct", 4): 16.5},
        ),
        (
            MATRICES,
            "nvbandwidth",
            {
                ("gb_per_s", D2D, 0, 1): 170.25,
                ("gb_per_s", D2D, 1, 0): 171.5,
                ("sum_gb_per_s", D2D): 341.75,
                ("latency_ns", "host_device_latency_sm", 0, 0): 600.25,
                ("latency_ns", "host_device_latency_sm", 0, 1): 610.5,
            },
        ),
        (
            json.dumps(
                {
                    "nvbandwidth": {
                        "testcases": [
                            {"name": D2D, "bandwidth_matrix": [["N/A", "7.5"]], "sum": 7.5},
                            {"name": "waived"},
                        ]
                    }
                }
            ),
            "nvbandwidth",
            {("gb_per_s", D2D, 0, 1): 7.5, ("sum_gb_per_s", D2D): 7.5},
        ),
        (
            GDSIO,
            "gdsio",
            {
                (name, "READ", "GPUD"): value
                for name, value in {"gib_per_s": 2.5, "latency_us": 130.25, "iops": 25, "total_s": 2, "ops": 50}.items()
            },
        ),
        (nvbench(skip_reason="Too large."), "nvbench", {("gpu_s", "copy", "N=1"): 0.25}),
        (json.dumps(VLLM), "vllm", {("req_per_s",): 2.5, ("p99_ttft_ms",): 80.5, ("completed",): 10}),
        (
            MDRUN.replace("40.125", "1.0") + MDRUN,
            "gromacs",
            {("ns_per_day",): 40.125, ("mdrun_s",): 100.25, ("core_s",): 800},
        ),
    ],
)
def test_values(read, text, kind, expected):
    reading = read(text)
    assert (reading.kind, reading.reason) == (kind, "")
    assert {(m.metric, *m.row.values()): m.value for m in reading.measurements} == expected


ROW = "  8  2  float  sum  -1  9.5  1.50  2.75  0  11.5  1.25  2.50  0"


@pytest.mark.parametrize(
    ("text", "status", "cause"),
    [
        (NCCL.format(ROW).replace("0 OK", "12 FAILED"), "invalid", "wrong values"),
        (NCCL.format(ROW).partition("# Out")[0], "failed", "cut short"),
        (NCCL.format(ROW) * 2, "failed", "several tests"),
        (NCCL.format("?"), "failed", "no row"),
        (OSU + "# Size  Latency (us)  Validation\n1   0.95   Fail\n", "invalid", "validation"),
        (OSU + "# Size  Latency (us)\n1   0.95\n2    1", "failed", "cut short"),
        (MATRICES.rpartition("SUM")[0], "failed", "host_device_latency_sm"),
        (hyperfine_2(1), "failed", "sleep 2"),
        ("io failed of type READ\n" + GDSIO, "failed", "io failed"),
        (nvbench(skip_reason="Unexpected error: out of memory"), "failed", "N=2: Unexpected error"),
        (nvbench(skip_reason="")[:-9], "failed", "cut short"),
        (json.dumps(VLLM | {"completed": 0}), "failed", "No request"),
        (MDRUN + "Started mdrun on rank 0\n", "failed", "cut short"),
        ("gmx mdrun\nFatal error:\nToo many warnings\n", "failed", "Too many warnings"),
        ("LAMMPS (2 Aug 2023)\nERROR: Lost atoms\n", "failed", "Lost atoms"),
        ('{"fio version": "3", "jobs": [{"jobname": "a", "error": 28}]}', "failed", "a: error 28"),
    ],
)
def test_what_a_tool_calls_a_failure(read, text, status, cause):
    reading = read(text)
    assert (reading.status, reading.measurements) == (status, ())
    assert cause in reading.reason


def test_failed_requests_are_noted(read):
    assert "Some requests failed" in read(json.dumps(VLLM | {"completed": 9})).notes[0]
