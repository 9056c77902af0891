"""The summary that MLPerf Inference's LoadGen writes to mlperf_log_summary.txt."""

import re
from dataclasses import dataclass, field

from warpsweep.sdk.reader import NUMBER, Measurement, Reader, Reading, Text, duration, lines_of, measured

_START, _END = "MLPerf Results Summary", "Test Parameters Used"
# An accuracy run writes only the closing lines.
MARKS = (_START, "errors encountered during test")
# The headline differs between scenarios and versions, so each number is found by its own label.
_RATES = {
    "samples_per_s": ("Samples per second|Completed samples per second|QPS w/ loadgen overhead", "samples/s"),
    "scheduled_samples_per_s": ("Scheduled samples per second", "samples/s"),
    "tokens_per_s": (r"(?:Tokens|Completed tokens) per second(?: \(inferred\))?|TPS w/ loadgen overhead", "tokens/s"),
    "samples_per_query": ("Samples per query", "samples"),
}
_PERCENTILE = r"(?<![0-9.]){}(?:\.0+)?(?:th)? percentile"
_TIMES_NS = {
    "latency_mean_s": r"Mean latency \(ns\)",
    **{f"latency_p{rank}_s": rf"{_PERCENTILE.format(rank)} latency \(ns\)" for rank in (50, 90, 99)},
    "first_token_p99_s": rf"{_PERCENTILE.format(99)} first token latency \(ns\)",
    "per_token_p99_s": rf"{_PERCENTILE.format(99)} time (?:to|per) output token \(ns\)",
    "early_stopping_s": r"Early stopping [0-9.]{1,6}th percentile estimate",
}
_LABELS = {name: label for name, (label, _) in _RATES.items()} | _TIMES_NS
_VALUES = {name: re.compile(rf"(?:{label})\s*:\s*({NUMBER})\s*\n") for name, label in _LABELS.items()}
_SCENARIO = re.compile(r"Scenario\s*:\s*([A-Za-z ]{1,30})")
_VERDICT = re.compile(r"Result is\s*:\s*(VALID|INVALID)")
_UNMET = re.compile(r"(Performance constraints|Min duration|Min queries|Early stopping) satisfied\s*:\s*NO")
_SETTING = re.compile(rf"\b(samples_per_query|target_qps|min_duration|min_query_count)(?: \(ms\))? ?: ({NUMBER})")


@dataclass
class _Summary:
    scenario: str = ""
    verdict: str = ""
    unmet: set[str] = field(default_factory=set)
    values: dict[str, float] = field(default_factory=dict)
    # With token latencies, early stopping estimates those, and not the query's.
    estimates_tokens: bool = False
    is_complete: bool = False
    stops_in_a_line: bool = False

    def take(self, line: str) -> None:
        self.is_complete = _END in line
        self.stops_in_a_line = not line.endswith("\n") and not self.is_complete
        self.estimates_tokens |= "TTFT Early Stopping" in line
        if ":" not in line:
            return
        if scenario := _SCENARIO.search(line):
            self.scenario = self.scenario or scenario[1].replace(" ", "")
        elif verdict := _VERDICT.search(line):
            self.verdict = verdict[1]
        elif unmet := _UNMET.search(line):
            self.unmet.add(unmet[1].lower())
        for name, pattern in _VALUES.items():
            # The first counts: MultiStream's latencies of queries come before those of samples.
            if name not in self.values and (value := pattern.search(line)):
                self.values[name] = float(value[1])


def read_loadgen(text: Text) -> Reading:
    """Of several summaries, the last counts."""
    summary = None
    for line in lines_of(text):
        if _START in line:
            summary = _Summary()
        elif summary and not summary.is_complete:
            summary.take(line)
    if summary is None:
        return Reading("failed", "The log holds no summary of LoadGen. An accuracy run writes none.")
    if summary.verdict == "INVALID":
        unmet = f" Not satisfied: {', '.join(sorted(summary.unmet))}." if summary.unmet else ""
        return Reading("invalid", f"LoadGen calls its result invalid.{unmet}")
    measurements = _measurements(summary)
    if not summary.verdict or not measurements or summary.stops_in_a_line:
        return Reading("failed", "LoadGen's summary is cut short, or lacks its verdict or its numbers.")
    notes = [f"The scenario is {summary.scenario}."] if summary.scenario else []
    if not summary.is_complete:
        notes.append("The summary's end is missing, and some numbers may be too.")
    return Reading("ok", measurements=measurements, notes=notes)


def settings_in(text: Text) -> tuple[str, dict[str, float]]:
    """The last summary's scenario, and some of the test parameters that it echoes. `min_duration` is in ms."""
    scenario, settings, has_ended = "", dict[str, float](), True
    for line in lines_of(text):
        if _START in line:
            scenario, settings, has_ended = "", {}, False
        elif _END in line:
            has_ended = True
        elif not has_ended and (named := _SCENARIO.search(line)):
            scenario = scenario or named[1].replace(" ", "")
        elif has_ended and (setting := _SETTING.search(line)):
            settings.setdefault(setting[1], float(setting[2]))
    return scenario, settings


def _measurements(summary: _Summary) -> list[Measurement]:
    # LoadGen prints 0 for what it did not measure.
    found = {name: summary.values[name] for name in _LABELS if summary.values.get(name)}
    if summary.estimates_tokens:
        found.pop("early_stopping_s", None)
    return [
        measured(name, value, _RATES[name][1], "higher") if name in _RATES else duration(name, value / 1e9)
        for name, value in found.items()
    ]


READER = Reader(
    read_loadgen,
    MARKS,
    labels={
        "samples_per_s": "throughput",
        "scheduled_samples_per_s": "scheduled load",
        "tokens_per_s": "token throughput",
        "samples_per_query": "samples per query",
        "latency_mean_s": "mean latency",
        "latency_p50_s": "p50 latency",
        "latency_p90_s": "p90 latency",
        "latency_p99_s": "p99 latency",
        "first_token_p99_s": "p99 time to first token",
        "per_token_p99_s": "p99 time per output token",
        "early_stopping_s": "early-stopping latency",
    },
)
