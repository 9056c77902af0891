"""HPL's output: the reference, hpcc's HPL section, vendors' builds, HPL-MxP and its forerunner HPL-AI."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from warpsweep.sdk.reader import (
    NUMBER,
    Reader,
    Reading,
    Text,
    lines_of,
    measured,
    plural,
    quoted,
)

MARKS = ("HPLinpack", "HPL-NVIDIA", "HPL-MxP", "HPL MxP", "HPL ERROR", "||Ax-b||", "T/V    ")
# The variant, N, NB, P, Q, the time and the rate. What follows the rate differs between builds.
_ROW = re.compile(
    r"\b[WC][RC]?[0-9][0-9A-Za-z]{0,12}\s+([0-9]{1,12})\s+([0-9]{1,9})\s+([0-9]{1,9})\s+([0-9]{1,9})"
    rf"\s+{NUMBER}\s+({NUMBER})"
)
# HPL-AI's first rate leaves out the refinement. Its last is the benchmark's.
_REFINED = re.compile(rf"(?:\s+{NUMBER}){{1,2}}\s+({NUMBER})\s*$")
_MXP_SIZES = re.compile(r"\bN = ([0-9]{1,12}), NB = ([0-9]{1,9}),")
_MXP_PROBLEM = re.compile(rf"{_MXP_SIZES.pattern} NPROW = ([0-9]{{1,9}}), NPCOL = ([0-9]{{1,9}})")
_MXP_RATE = re.compile(rf"(?<!LU )GFLOPS = +({NUMBER}),? +per GPU")
# HPL runs each combination. P and Q come in pairs.
_LISTED = re.compile(r"(N|NB|P|PFACT|NBMIN|NDIV|RFACT|BCAST|DEPTH) +:((?: +\w+)+)\s*$")
_VERDICT = re.compile(r"\.\.\. *(PASSED|FAILED)")


@dataclass
class _Run:
    gflops: float | None = None
    sizes: str = ""
    # HPL 1 checks three residuals.
    verdicts: set[str] = field(default_factory=set)

    @property
    def outcome(self) -> str:
        if "FAILED" in self.verdicts:
            return "failed"
        return "passed" if self.verdicts and self.gflops else "unfinished"


@dataclass
class _Remarks:
    error: str = ""
    checks_are_off: bool = False
    # How many values HPL has listed for each parameter, until it has counted its tests.
    listed: dict[str, int] = field(default_factory=dict)


def read_hpl(text: Text) -> Reading:
    best, outcomes, remarks = None, Counter[str](), _Remarks()
    for run in _runs(text, remarks):
        if run.gflops is not None or run.verdicts:
            outcomes[run.outcome] += 1
        if run.outcome == "passed" and run.gflops and (best is None or run.gflops > best[0]):
            best = run.gflops, run.sizes
    if best is None:
        return _without_result(outcomes, remarks)
    if (planned := math.prod(remarks.listed.values())) > outcomes.total():
        return Reading(
            "failed", f"The log ends after {outcomes.total()} of HPL's {planned} runs, so it may lack the best."
        )
    gflops, sizes = best
    notes = [f"The best run that passed had {sizes}."] if sizes else []
    if outcomes["failed"]:
        notes.append(f"{plural(outcomes['failed'], 'other run')} failed the residual check.")
    if outcomes["unfinished"]:
        notes.append(f"The log lacks the rate or the residual check of {plural(outcomes['unfinished'], 'other run')}.")
    measurements = [
        measured("gflops", gflops, "GFLOP/s", "higher"),
        measured("passed_count", outcomes["passed"]),
        measured("failed_count", outcomes["failed"], better="lower"),
    ]
    return Reading("ok", measurements=measurements, notes=notes)


def problems_in(text: Text) -> list[tuple[int, ...]]:
    """N, NB, P and Q of what was solved, which need not be what was asked for."""
    rows = (_ROW.search(line) or _MXP_PROBLEM.search(line) for line in lines_of(text))
    return list(dict.fromkeys(tuple(map(int, row.groups()[:4])) for row in rows if row))


def _runs(text: Text, remarks: _Remarks) -> Iterator[_Run]:
    """HPL prints the rate and then the check; HPL-MxP the other way round. A verdict must not reach another run."""
    run = _Run()
    for line in lines_of(text):
        if row := _ROW.search(line):
            yield run
            refined = _REFINED.match(line, row.end()) if "HPL_AI" in line else None
            run = _Run(float(refined[1] if refined else row[5]), f"N = {row[1]} and NB = {row[2]}")
        elif "T/V" in line or "HPL MxP Result" in line:
            yield run
            run = _Run()
        elif "||Ax-b||" in line and (verdict := _VERDICT.search(line)):
            run.verdicts.add(verdict[1])
        elif "NB = " in line and (sizes := _MXP_SIZES.search(line)):
            run.sizes = f"N = {sizes[1]} and NB = {sizes[2]}"
        elif "GFLOPS = " in line and (rate := _MXP_RATE.search(line)):
            run.gflops = float(rate[1])
        elif "tests completed without checking" in line:
            remarks.checks_are_off = True
        elif values := _LISTED.match(line):
            remarks.listed[values[1]] = len(values[2].split())
        elif "tests with the following results" in line or "End of Tests" in line:
            remarks.listed.clear()
        elif ">>> " in line and " <<<" in line:  # How HPL frames an error's cause.
            remarks.error = remarks.error or quoted(line)
    yield run


def _without_result(outcomes: Counter[str], remarks: _Remarks) -> Reading:
    if outcomes["failed"]:
        return Reading("invalid", f"{plural(outcomes['failed'], 'run')} failed the residual check; none passed.")
    if outcomes["unfinished"] and remarks.checks_are_off:
        return Reading("invalid", "No residual was checked. Set a positive threshold in HPL.dat.")
    if remarks.error:
        return Reading("failed", f"HPL gave no result, and said {remarks.error}.")
    if outcomes["unfinished"]:
        return Reading("failed", "No run of HPL has both a rate and a residual check: the log may be cut short.")
    return Reading("failed", "The log holds no result of HPL: the run did not finish, or the log is cut short.")


READER = Reader(
    read_hpl, MARKS, labels={"gflops": "HPL rate", "passed_count": "passed runs", "failed_count": "failed runs"}
)
