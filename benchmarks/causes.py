"""Whether a trace names the cause that `planted.py` planted, at its size. Exits 1 where a threshold is missed.

    python benchmarks/causes.py record FOLDER    on a GPU, with nsys, ncu, torch and transformers; about a minute
    python benchmarks/causes.py check FOLDER     anywhere, from FOLDER/traces.tar.xz

The programs import side by side, and then take turns on the GPU.
"""

import json
import math
import os
import signal
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from harness import judge, missed

from warpsweep.analysis.findings.finding import Setting
from warpsweep.analysis.findings.traces.steps import LargestCause, of_breakdown
from warpsweep.analysis.trace_gaps import Breakdowns, gap_between
from warpsweep.metrics.files import read_file
from warpsweep.traces.kernel_names import short_name

PLANTED = Path(__file__).with_name("planted.py")
ARCHIVE = "traces.tar.xz"
TRACED = ("loader", "tiny", "synchronising", "pageable", "busy", "before", "after")
# By trace: the part that its first finding must name.
CAUSES = {
    "loader.sqlite": "host",
    "torch.json": "host",
    "tiny.sqlite": "launch",
    "synchronising.sqlite": "synchronisation",
    "pageable.sqlite": "pageable",
    "busy.sqlite": "kernels",
}
PROGRAMS_S, EXPORT_S = 56, 8
# The other tables describe the machine and hold the environment.
KEPT_TABLES = ("CUPTI_", "ENUM_", "NVTX_", "StringIds", "TARGET_INFO_GPU", "TARGET_INFO_CUDA_DEVICE")
STRING_COLUMNS = ("nameId", "textId", "demangledName", "shortName", "mangledName")
TENSOR_PATHS = (
    *("src_bf16_dst_fp32", "src_fp16", "src_tf32_dst_fp32", "src_fp64", "src_fp8", "src_int8"),
    "op_hgmma_src_bf16_dst_fp32_sparsity_off",
)
METRICS = [
    *("dram__bytes.sum", "dram__bytes.sum.peak_sustained", "dram__cycles_elapsed.avg.per_second"),
    *("sm__cycles_elapsed.avg.per_second", "lts__t_sector_hit_rate.pct"),
    *(f"smsp__sass_thread_inst_executed_op_{p}{op}_pred_on.sum" for p in "dfh" for op in ("add", "mul", "fma")),
    *(f"sm__sass_thread_inst_executed_op_{p}fma_pred_on.sum.peak_sustained" for p in "dfh"),
    *(f"sm__ops_path_tensor_{path}.sum{end}" for path in TENSOR_PATHS for end in ("", ".peak_sustained")),
]


def run(argv: list[str], log: Path, limit_s: float) -> bool:
    started = time.perf_counter()
    with log.open("a") as output:
        try:
            process = subprocess.Popen(
                argv, stdout=output, stderr=output, env=os.environ | {"LC_ALL": "C"}, start_new_session=True
            )
            ending = process.wait(limit_s)
        except OSError as error:
            ending = error
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            ending = "out of time"
    print(f"{log.name:<22}{Path(argv[0]).name:<9}{time.perf_counter() - started:5.1f} s, exit: {ending}", flush=True)
    if ending:
        print(log.read_text(errors="replace")[-800:], flush=True)
    return not ending


def without_machine(export: Path, kept: Path) -> None:
    with closing(sqlite3.connect(export, isolation_level=None)) as database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if not table.startswith(KEPT_TABLES):
                database.execute(f'DROP TABLE "{table}"')
        # The strings that no event names hold the environment, paths and the machine's processes.
        columns = database.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        ).fetchall()
        used = " UNION ".join(
            f'SELECT "{column}" FROM "{table}" WHERE "{column}" IS NOT NULL'
            for table, column in columns
            if column in STRING_COLUMNS
        )
        database.execute(f"DELETE FROM StringIds WHERE id NOT IN ({used})")
        for table, column in columns:
            if column in ("uuid", "busLocation"):
                database.execute(f'UPDATE "{table}" SET "{column}" = \'\'')
        database.execute("VACUUM INTO ?", (str(kept),))


def record(folder: Path, scratch: Path) -> None:
    (kept := scratch / "kept").mkdir()
    program = [sys.executable, str(PLANTED), f"--lock={scratch / 'lock'}"]

    def nsys(name: str) -> None:
        report, export = scratch / f"{name}.nsys-rep", scratch / f"{name}.sqlite"
        flags = ["--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none", "--wait=primary", f"--output={report}"]
        run(["nsys", "profile", *flags, *program, name], kept / f"{name}.out", PROGRAMS_S)
        exporting = ["nsys", "export", "--type=sqlite", "--quiet=true", f"--output={export}", str(report)]
        if report.exists() and run(exporting, kept / f"{name}.export", EXPORT_S):
            without_machine(export, kept / export.name)

    def ncu() -> None:
        # It holds the GPU longest, so it comes last.
        time.sleep(10)
        report = scratch / "roofs.ncu-rep"
        flags = ["--clock-control=none", "--profile-from-start=off", "--set=basic", f"--metrics={','.join(METRICS)}"]
        run(["ncu", *flags, f"--export={report}", *program, "roofs"], kept / "roofs.out", PROGRAMS_S - 10)
        run(["ncu", f"--import={report}", "--csv", "--page=raw", "--print-units=base"], kept / "roofs.csv", EXPORT_S)
        run(["ncu", "--query-metrics"], kept / "metrics.txt", 4)

    with ThreadPoolExecutor(len(TRACED) + 2) as pool:
        profiled = [*program, "loader", f"--torch-trace={kept / 'torch.json'}"]
        jobs = [pool.submit(nsys, name) for name in TRACED]
        jobs += [pool.submit(ncu), pool.submit(run, profiled, kept / "torch.out", PROGRAMS_S)]
    for job in jobs:
        if job.exception():
            print(repr(job.exception()))
    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(folder / ARCHIVE, "w:xz", preset=1) as archive:
        for path in sorted(kept.iterdir()):
            archive.add(path, path.name)
    print(f"{folder / ARCHIVE}: {(folder / ARCHIVE).stat().st_size / 1e6:.1f} MB")


def expect(what: str, is_met: bool) -> None:
    print(f"{what:<58}{'met' if is_met else 'MISSED':>9}")
    if not is_met:
        missed.append(what)


def judge_error(what: str, found_s: float, own_s: float, at_most: float) -> None:
    judge(
        f"  {what}: {found_s * 1e3:.3f} ms, its own {own_s * 1e3:.3f} ms", abs(found_s / own_s - 1) * 100, "%", at_most
    )


def own_figures(trace: Path) -> dict[str, float]:
    output = trace.with_suffix(".out").read_text(errors="replace")
    return json.JSONDecoder().raw_decode(output, output.index('{"step_s"'))[0]


def check_cause(trace: Path) -> None:
    breakdown, own = read_file(trace).explanation.breakdown, own_figures(trace)
    first = of_breakdown(breakdown, Setting())[0]
    part = first.part if isinstance(first, LargestCause) else "kernels"
    expect(f"{trace.name}: the first finding is '{part}'", part == CAUSES[trace.name] and bool(breakdown.steps))
    if breakdown.steps:
        size_s = first.seconds if isinstance(first, LargestCause) else breakdown.parts[part]
        judge_error("its size", size_s, own["cause_s"], 10)
        judge_error("the median step", breakdown.steps.median_s, own["step_s"], 3)


def check_difference(before: Path) -> None:
    paths = before, before.with_stem("after")
    traces, (old, new) = map(read_file, paths), map(own_figures, paths)
    gap = gap_between(*([Breakdowns.of(own.explanation.breakdown, own.breakdown_s, own.kernels)] for own in traces))
    name = short_name(gap.changes[0].name)
    expect(f"the difference names {name}", gap.is_of_a_step and "sin" in name)
    judge_error("its size", gap.changes[0].seconds.value, new["cause_s"] - old["cause_s"], 10)


def check_roofline(table: Path) -> None:
    rooflines = {
        kernel.roofline.pipe: kernel.roofline for kernel in reversed(read_file(table).counters) if kernel.roofline
    }
    for pipe in ("tensor bf16", "tensor fp16", "tensor fp64", "fp32"):
        is_right = pipe in rooflines and math.isclose(rooflines[pipe].operations, 2 * 4096**3, rel_tol=0.05)
        expect(f"ncu counts a product's operations in {pipe}", is_right)
        if is_right:
            peak = rooflines[pipe].peak_operations_per_s / 1e12
            judge(f"  of its roof, with a peak of {peak:.0f} TFLOP/s", 100 * rooflines[pipe].share_of_roof, "%", 100)


def check(folder: Path, scratch: Path) -> None:
    with tarfile.open(folder / ARCHIVE) as archive:
        archive.extractall(scratch, filter="data")
    checks = dict.fromkeys(CAUSES, check_cause) | {"before.sqlite": check_difference, "roofs.csv": check_roofline}
    for name, check_file in checks.items():
        if (scratch / name).exists():
            check_file(scratch / name)
        else:
            expect(f"{name} was recorded", False)
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    commands = {"record": record, "check": check}
    if len(sys.argv) != 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        commands[sys.argv[1]](Path(sys.argv[2]), Path(temporary))
