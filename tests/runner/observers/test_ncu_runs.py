"""ncu in a sweep. Without a GPU, a stand-in takes its place."""

import json
import subprocess

import pytest
from support.tools import need_program

TOKEN = "planted-token-51ad"
STAND_IN = """
    #!/usr/bin/env python3
    import json, os, subprocess, sys
    flags = [word for word in sys.argv[1:] if word.startswith("--") and word != "--restore"]
    if "--query-metrics" in flags:
        sys.exit("==ERROR== Driver could not be loaded.")
    if "--csv" in flags:
        print('"ID","Process ID","Kernel Name","gpu__time_duration.sum","launch__registers_per_thread",'
              '"sm__warps_active.avg.pct_of_peak_sustained_active","sm__maximum_warps_per_active_cycle_pct",'
              '"launch__occupancy_limit_registers","launch__occupancy_limit_warps"')
        print('"","","","ns","register/thread","%","%","block","block"')
        print('"0","1","=slow","3000","128","20","25","2","8"')
        print('"1","1","quick","1000","32","80","100","8","8"')
        sys.exit()
    print(json.dumps(flags), file=open("flags", "a"))
    code = subprocess.call(sys.argv[1 + len(flags):])
    if "--kernel-name=regex:forbidden" in flags:
        sys.exit("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission")
    if "--kernel-name=regex:absent" not in flags:
        open(flags[-1].removeprefix("--export="), "w").write("\\0".join(map("=".join, os.environ.items())))
    sys.exit(code)
"""


def holding_the_token(study):
    return [path for path in study.results.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]


def test_counters_become_metrics_and_a_table_and_no_trouble_costs_a_timing(study):
    study.write("bin/ncu", STAND_IN).chmod(0o755)
    study.environment |= {"PATH": f"{study.folder}/bin:{study.environment['PATH']}", "MY_TOKEN": TOKEN}
    said = study.configure("""
        defaults: {repeats: 1, warmup: 0}
        sweeps:
          good: {shell: 'echo $WARPSWEEP_RUN_KIND $MY_TOKEN >> ran', profile: [{ncu: {kernel: "slow|quick", launches: 2}}]}
          forbidden: {command: echo 1, profile: {ncu: {kernel: forbidden}}}
          absent: {command: echo 2, profile: {ncu: {kernel: absent}}}
          fails: {shell: 'test $WARPSWEEP_RUN_KIND = timed', profile: ncu}
          cpu: {command: echo 3, params: {gpus: 0}, profile: ncu}
    """).measure()
    assert set(study.by("sweep").values()) == {"ok"}
    assert study.lines("ran") == [f"timed {TOKEN}", f"ncu {TOKEN}"]
    assert holding_the_token(study) == []
    (flags,) = (json.loads(line) for line in study.lines("flags") if "slow" in line)
    assert flags[:-1] == [
        "--clock-control=none",
        "--target-processes=all",
        "--kernel-name=regex:slow|quick",
        "--launch-count=2",
    ]
    metrics = {row["metric"]: float(row["median"]) for row in study.table(sweep="good")}
    assert (metrics["ncu.occupancy_pct"], metrics["ncu.registers"], metrics["ncu.kernel_s"]) == (35, 128, 4e-6)
    table = study.table("sweeps/good/counters.tsv")
    assert [(row["kernel_name"], row["ncu.limited_by"]) for row in table] == [("'=slow", "registers"), ("quick", "")]
    assert len(list(study.results.rglob("counters.ncu-rep"))) == 1
    for why in ("NVreg_RestrictProfilingToAdminUsers=0", "launched no kernel", "the point has no GPU"):
        assert why in study.report
        assert why in said


def test_a_report_that_a_secret_has_reached_is_not_kept(study):
    leaking = STAND_IN.replace("os.environ.items()", f"[('MY_TOKEN', '{TOKEN}')]")
    study.write("bin/ncu", leaking).chmod(0o755)
    study.environment |= {"PATH": f"{study.folder}/bin:{study.environment['PATH']}", "MY_TOKEN": TOKEN}
    study.configure("sweeps: {a: {command: 'true', repeats: 1, warmup: 0, profile: ncu}}").measure()
    assert float(study.table(metric="ncu.registers")[0]["median"]) == 128
    assert holding_the_token(study) == []
    assert "could not keep a secret variable from ncu" in study.report


@pytest.mark.gpu
def test_one_config_gives_timings_nsys_and_ncu_for_the_same_point(study):
    ncu = need_program("ncu")
    study.environment["MY_TOKEN"] = TOKEN
    study.configure("""
        sweeps:
          a:
            workload: seaice
            params: {size: 256, steps: 1, substeps: 4}
            repeats: 1
            warmup: 0
            profile: [nsys, {ncu: {launches: 3}}]
    """).measure()
    metrics = {row["metric"]: float(row["median"]) for row in study.table()}
    said = [(run["reason"], run["notes"]) for kind in ("nsys", "ncu") for run in study.records(kind)]
    assert said == [("", [])] * 2
    assert metrics["ncu.kernel_count"] == 3
    assert 0 < metrics["ncu.occupancy_pct"] <= metrics["ncu.occupancy_possible_pct"] + 1
    assert min(metrics["step_s"], metrics["nsys.kernel_s"], metrics["ncu.memory_pct"], metrics["ncu.registers"]) > 0
    (report,) = study.results.rglob("*.ncu-rep")
    assert TOKEN.encode() not in subprocess.check_output([ncu, "--import", report, "--page", "session"])
    assert holding_the_token(study) == []
