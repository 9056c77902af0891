"""One run of the search: python -m warpsweep.workloads.search --gpus=1 '{"queries": 100}'"""

import argparse
import os
import sys
import time
from pathlib import Path

from warpsweep.errors import InputError
from warpsweep.workloads import report_metric, report_note, report_status, seconds_since_launch
from warpsweep.workloads.search import GENERATED, Params
from warpsweep.workloads.search.check import WrongAnswerError, check, write_hits
from warpsweep.workloads.search.proteins import Hits, Proteins, load
from warpsweep.workloads.search.reference import CpuEngine


def search(params: Params, *, on_gpu: bool) -> None:
    queries = load("query", params.query, params.queries)
    targets = load("target", params.target, params.targets)
    if generated := [
        side for side, source in (("queries", params.query), ("targets", params.target)) if source == GENERATED
    ]:
        report_note(f"The {' and '.join(generated)} are generated, not real proteins.")
    if on_gpu:
        from warpsweep.workloads.search.gpu import GpuEngine

        run = GpuEngine(targets).search
    else:
        report_note("This ran on the CPU, with NumPy.")
        run = CpuEngine(targets).search
    startup_s = seconds_since_launch()

    started = time.perf_counter()
    hits, kernel_s = run(queries)
    search_s = time.perf_counter() - started

    if startup_s is not None:
        report_metric("startup_s", startup_s, "s", "lower")
    report_metric("kernel_s", kernel_s, "s", "lower")
    report_metric("search_s", search_s, "s", "lower")
    cells = int(queries.lengths.sum()) * int(targets.lengths.sum())
    report_metric("tcups", cells / search_s / 1e12, "TCUPS", "higher")
    if os.environ.get("WARPSWEEP_RUN_KIND") == "check":
        _check(params, queries, targets, hits, on_gpu=on_gpu)


def _check(params: Params, queries: Proteins, targets: Proteins, hits: Hits, *, on_gpu: bool) -> None:
    try:
        pairs = check(queries, targets, hits, on_gpu=on_gpu)
    except WrongAnswerError as error:
        report_status("invalid", str(error))
        return
    print(f"{pairs:,} sampled pairs agree with the reference.")
    report_note("A sample of the scores was checked, and equals the reference's.")
    if params.keep_hits:
        write_hits(Path(os.environ.get("WARPSWEEP_RUN_DIR", "."), "hits.tsv"), queries, targets, hits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpus", type=int, choices=(0, 1), required=True)
    parser.add_argument("params", type=Params.model_validate_json)
    arguments = parser.parse_args()
    try:
        search(arguments.params, on_gpu=arguments.gpus == 1)
    except (InputError, MemoryError) as error:  # CuPy's OutOfMemoryError is a MemoryError.
        reason = str(error) if isinstance(error, InputError) else f"The search does not fit in memory. {error}"
        report_status("failed", reason)
        sys.exit(reason)


main()
