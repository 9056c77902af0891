"""From a config to the cause of a gap. Without a GPU, stand-ins for nsys and ncu hand over made-up traces."""

import json
import re
import sys

import pytest
from support.timelines import Program, training
from support.tools import need_program

NSYS = """
    #!/bin/bash
    for word; do [[ $word == --output=* ]] && output=${word#--output=}; done
    [[ $1 == export ]] && exec cp "${@: -1}" "$output"
    shift
    while [[ $1 == --* ]]; do shift; done
    "$@" && cp "$(dirname "$0")/../latest" "$output"
"""
NCU = """
    #!/bin/bash
    case $* in
      --query-metrics) printf '%s Counter\\n' dram__bytes sm__cycles_elapsed dram__cycles_elapsed lts__t_bytes ;;
      *--csv*) echo '"ID","Process ID","Kernel Name","gpu__time_duration.sum","lts__t_bytes.sum","Compute (SM) Throughput","Memory Throughput"
    "","","","ns","byte","%","%"
    "0","1","softmax","9000","64","10","90"
    "1","1","gemm","3000","128","80","20"' ;;
      *) for word; do [[ $word == --export=* ]] && echo report >"${word#--export=}"; done; printf '%s\\n' "$@" >flags ;;
    esac
"""
# Each trace of a point is the next of its files.
SHELL = """
    echo $us >> runs; echo ms=$((us + $(grep -cx $us runs) % 5))
    if [ $WARPSWEEP_RUN_KIND = nsys ]; then echo $us >> traced; cp $us.$(grep -cx $us traced) latest; fi
"""


@pytest.fixture
def traced(study):
    study.write("bin/nsys", NSYS).chmod(0o755)
    study.write("bin/ncu", NCU).chmod(0o755)
    study.environment["PATH"] = f"{study.folder}/bin:{study.environment['PATH']}"
    for us in (1000, 1200):
        for number in (1, 2, 3):
            Program().repeat(training(gemm_us=us + number)).export(study.folder / f"{us}.{number}")

    def measure(**keys):
        metrics = {"ms": {"pattern": r"ms=(\S+)", "unit": "ms"}}
        sweep = {"shell": SHELL, "grid": {"us": [1000, 1200]}, "baseline": {"us": 1200}, "metrics": metrics}
        return study.configure(json.dumps({"sweeps": {"a": sweep | {"repeats": 5, "warmup": 0} | keys}})).measure()

    return measure


@pytest.mark.slow
def test_more_repeats_add_traces_which_give_the_gap_intervals(study, traced):
    traced(profile="nsys")
    assert "-800 µs in the kernel gemm" in study.report
    traced(profile={"nsys": {"repeats": 3}})
    order = study.lines("traced")
    assert [sorted(order[start : start + 2]) for start in (0, 2, 4, 6)] == [["1000", "1200"]] * 3 + [[]]
    # Each side's deviation is 4 µs, and t is 2.776 with 4 degrees of freedom.
    assert "-800 µs (-809 µs to -791 µs) in the kernel gemm" in study.report
    assert [row["runs"] for row in study.table(metric="nsys.step_s")] == ["3", "3"]


@pytest.mark.slow
def test_a_winner_is_explained_and_ncu_follows_its_trace(study, traced):
    traced(profile={"ncu": {"metrics": "lts__t_bytes"}, "nsys": {}}, tune={"budget": 2})
    assert "-800 µs in the kernel gemm" in study.report
    assert re.search(r"gemm reaches \d+% of the GPU&#39;s peak in memory throughput, and 80% in compute", study.report)
    assert "from its steady state" in study.report
    flags = dict(line.split("=", 1) for line in study.lines("flags") if line.startswith("--") and "=" in line)
    assert (flags["--kernel-name"], flags["--launch-count"]) == ("regex:^(_Zgemm|_Zsoftmax|_Zupdate)$", "9")
    assert flags["--metrics"].startswith("lts__t_bytes,sm__cycles_elapsed.avg.per_second,")
    traced(profile={"ncu": {"metrics": "lts__t_bytes"}, "nsys": {"repeats": 2}}, tune={"budget": 2})
    assert study.lines("traced").count("1000") == 2
    rows = study.table("sweeps/a/counters.tsv")
    assert {(row["kernel_name"], float(row["ncu.lts__t_bytes.sum"])) for row in rows} == {
        ("softmax", 64),
        ("gemm", 128),
    }


PAIR = """
    import sys, time, cupy
    # The second kernel's time is in proportion to the argument.
    values, many = cupy.ones(2**22, "f"), cupy.ones(int(sys.argv[1]) * 2**21, "f")
    for _ in range(40):
        cupy.cos(values, out=values)
    times = []
    for _ in range(40):
        started = time.perf_counter()
        cupy.exp2(values, out=values)
        cupy.sin(many, out=many)
        cupy.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - started)
    print(f"step={sorted(times)[20]}")
"""


@pytest.mark.gpu
def test_real_traces_name_the_slower_kernel_and_ncu_profiles_it(study):
    need_program("nsys"), need_program("ncu")
    study.write("pair.py", PAIR)
    study.configure(f"""
        sweeps:
          a:
            command: {sys.executable} pair.py {{size}}
            grid: {{size: [200, 240]}}
            baseline: {{size: 240}}
            metrics: {{step_s: {{pattern: 'step=(\\S+)', unit: s}}}}
            repeats: 5
            warmup: 0
            profile:
              nsys: {{repeats: 3}}
              ncu: {{where: {{size: 200}}, metrics: lts__t_sector_hit_rate.pct}}
    """).measure()
    runs = [*study.records("nsys"), *study.records("ncu")]
    assert [(run["status"], run["reason"]) for run in runs] == [("ok", "")] * 7
    medians = {row["metric"]: float(row["median"]) for row in study.table(size="200")}
    assert medians["nsys.step_s"] == pytest.approx(medians["step_s"], rel=0.05)
    assert ") in the kernel cupy_sin" in study.report
    assert "from its steady state" in study.report
    first, *others = study.table("sweeps/a/counters.tsv")
    assert "cupy_sin" in first["kernel_name"]
    assert not any("cupy_cos" in row["kernel_name"] for row in others)
    # Memory bounds this kernel, so its share of the roof is ncu's own share of the memory's peak.
    assert first["ncu.pipe"] == "fp32"
    assert float(first["ncu.roof_pct"]) == pytest.approx(float(first["ncu.dram_pct"]), rel=0.02)
    assert 0 <= float(first["ncu.lts__t_sector_hit_rate.pct"]) <= 100
