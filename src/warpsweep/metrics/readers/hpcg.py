"""HPCG's report: `Section::key=value` since 3.1, YAML before. NVIDIA's and Intel's builds also print it."""

import re
from dataclasses import dataclass, field

from warpsweep.metrics.reading import Measure, Reading
from warpsweep.text import NUMBER, Text, lines_of

KIND = "hpcg"
_BANNERS = ("HPCG-Benchmark", "HPCG-NVIDIA")
MARKS = (*_BANNERS, "HPCG result is")
_OFFICIAL_S = 1800
_RATING = re.compile(rf"HPCG result is VALID with a GFLOP/s rating of\s*[=:]?\s*({NUMBER})")
_INVALID = re.compile(r"HPCG result is\s*[=:]?\s*INVALID")
_SHORT_RUN = re.compile(rf"Results are valid but execution time \(sec\) is\s*[=:]\s*({NUMBER})")
_FAILED_TEST = re.compile(
    r"(Spectral Convergence|Departure from Symmetry|Iteration Count|Reproducibility).{0,80}=FAILED"
)
_SETTING = re.compile(r"(?:Local Domain Dimensions::(n[xyz])|(Distributed Processes))\s*[=:]\s*([0-9]{1,9})\b")


@dataclass
class _Report:
    gflops: float | None = None
    is_invalid: bool = False
    failed_tests: set[str] = field(default_factory=set)
    short_s: str = ""


def read_hpcg(text: Text) -> Reading:
    """Of several reports, the last counts."""
    report = _Report()
    for line in lines_of(text):
        if "HPCG" in line and any(word in _BANNERS for word in line.split()):
            report = _Report()
        # Without its newline, the number may have lost digits.
        elif (rating := _RATING.search(line)) and line.endswith("\n"):
            report = _Report(gflops=float(rating[1]))
        elif _INVALID.search(line):
            report.is_invalid = True
        elif "FAILED" in line and (test := _FAILED_TEST.search(line)):
            report.failed_tests.add(test[1])
        elif short := _SHORT_RUN.search(line):
            report.short_s = short[1]
    if report.is_invalid or report.failed_tests:
        tests = f" Failed: {', '.join(sorted(report.failed_tests))}." if report.failed_tests else ""
        return Reading(KIND, "invalid", f"HPCG calls its result invalid.{tests}")
    if not report.gflops:
        return Reading(
            KIND,
            "failed",
            "The log holds no rating of HPCG: the run did not finish, or the log is cut short. "
            "The reference HPCG writes its rating to a file HPCG-Benchmark_*.txt.",
        )
    notes = [f"It ran for {report.short_s} s; an official result needs {_OFFICIAL_S:,} s."] if report.short_s else []
    return Reading(KIND, "ok", metrics={"gflops": Measure(report.gflops, "GFLOP/s", "higher")}, notes=notes)


def settings_in(text: Text) -> dict[str, int]:
    """Those of `nx`, `ny`, `nz` and `processes` that the report states."""
    found = filter(None, map(_SETTING.search, lines_of(text)))
    return {setting[1] or "processes": int(setting[3]) for setting in found}
