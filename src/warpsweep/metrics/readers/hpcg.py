"""HPCG's report: `Section::key=value` since 3.1, YAML before. Intel's and NVIDIA's builds also print it.

NVIDIA's older builds print only a summary of their own, which ends in `final = 110.0 GF`.
"""

import math
import re
from dataclasses import dataclass, field

from warpsweep.sdk.reader import NUMBER, Reader, Reading, Text, lines_of, measured

_BANNERS = ("HPCG-Benchmark", "HPCG-NVIDIA")
MARKS = (*_BANNERS, "HPCG result is", " GF_per")
_OFFICIAL_S = 1800
_RATING = re.compile(rf"HPCG result is VALID with a GFLOP/s rating of\s*[=:]?\s*({NUMBER})")
_INVALID = re.compile(r"HPCG result is\s*[=:]?\s*INVALID")
_SHORT_RUN = re.compile(rf"Results are valid but execution time \(sec\) is\s*[=:]\s*({NUMBER})")
_FAILED_TEST = re.compile(
    r"(Spectral Convergence|Departure from Symmetry|Iteration Count|Reproducibility).{0,80}=FAILED"
)
_SETTING = re.compile(r"(?:Local Domain Dimensions::(n[xyz])|(Distributed Processes))\s*[=:]\s*([0-9]{1,9})\b")
_OLDER_START = "start of application ("
_OLDER_RATING = re.compile(rf"\bfinal\s*=\s*({NUMBER}) GF\b")
_OLDER_SETTING = re.compile(r"\b([0-9]{1,9})x([0-9]{1,9})x([0-9]{1,9}) (process grid|local domain)")
_NO_VERDICT = "This output does not say whether the result is valid. HPCG's report, a file HPCG-Benchmark*, does."


@dataclass
class _Report:
    gflops: float | None = None
    older_gflops: float | None = None
    is_invalid: bool = False
    failed_tests: set[str] = field(default_factory=set)
    short_s: str = ""


def read_hpcg(text: Text) -> Reading:
    """Of several reports, the last counts."""
    report = _Report()
    for line in lines_of(text):
        if _OLDER_START in line or ("HPCG" in line and any(word in _BANNERS for word in line.split())):
            report = _Report()
        # Without its newline, the number may have lost digits.
        elif (rating := _RATING.search(line)) and line.endswith("\n"):
            report = _Report(gflops=float(rating[1]))
        elif older := _OLDER_RATING.search(line):
            report.older_gflops = float(older[1])
        elif _INVALID.search(line):
            report.is_invalid = True
        elif "FAILED" in line and (test := _FAILED_TEST.search(line)):
            report.failed_tests.add(test[1])
        elif short := _SHORT_RUN.search(line):
            report.short_s = short[1]
    return _judge(report)


def _judge(report: _Report) -> Reading:
    if report.is_invalid or report.failed_tests:
        tests = f" Failed: {', '.join(sorted(report.failed_tests))}." if report.failed_tests else ""
        return Reading("invalid", f"HPCG calls its result invalid.{tests}")
    if report.older_gflops and not report.gflops:
        rating = measured("gflops", report.older_gflops, "GFLOP/s", "higher")
        return Reading("ok", measurements=[rating], notes=[_NO_VERDICT], lacks_verdict=True)
    if not report.gflops:
        return Reading(
            "failed",
            "The log holds no rating of HPCG: the run did not finish, or the log is cut short. "
            "The reference HPCG writes its rating to a file HPCG-Benchmark_*.txt.",
        )
    notes = [f"It ran for {report.short_s} s; an official result needs {_OFFICIAL_S:,} s."] if report.short_s else []
    return Reading("ok", measurements=[measured("gflops", report.gflops, "GFLOP/s", "higher")], notes=notes)


def settings_in(text: Text) -> dict[str, int]:
    """Those of `nx`, `ny`, `nz` and `processes` that the report states."""
    settings = {}
    for line in lines_of(text):
        if setting := _SETTING.search(line):
            settings[setting[1] or "processes"] = int(setting[3])
        elif older := _OLDER_SETTING.search(line):
            nx, ny, nz = sides = [int(side) for side in older.groups()[:3]]
            is_grid = older[4] == "process grid"
            settings |= {"processes": math.prod(sides)} if is_grid else {"nx": nx, "ny": ny, "nz": nz}
    return settings


READER = Reader(read_hpcg, MARKS, labels={"gflops": "HPCG rating"})
