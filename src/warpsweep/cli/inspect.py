"""`warpsweep inspect`: summarises files that other programs made."""

import json
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from warpsweep.analysis.trace_gaps import Breakdowns, Gap, are_of_one_program, gap_between
from warpsweep.cli.summaries import by_row, describe_ranks, describe_reading, describe_table, describe_trace
from warpsweep.errors import InputError
from warpsweep.metrics.files import read_file
from warpsweep.report import inspection
from warpsweep.report.inspection import Section
from warpsweep.report.wording import listed
from warpsweep.sdk.reader import Measurement, Reading
from warpsweep.store.ownership import refuse_foreign
from warpsweep.text import legible, printable
from warpsweep.traces.nsys import Trace
from warpsweep.traces.nsys.metrics import imbalance_metrics, reading_of

_WIDTH = 110


def inspect_files(paths: Sequence[Path], *, as_json: bool, page: Path | None = None) -> None:
    contents = _read(paths, page)
    readings = [reading_of(content) if isinstance(content, Trace) else content for content in contents]
    traces = [content for content in contents if isinstance(content, Trace)]
    ranks = [rank for trace in traces for rank in trace.ranks]
    good = [found for found in zip(paths, contents, readings, strict=True) if found[2].status != "failed"]
    of_files = [_section(*found) for found in good] if page or not as_json else []
    of_ranks = Section("The ranks", inspection.on_ranks(traces), totals=describe_ranks(ranks))
    together = [of_ranks] if of_ranks.findings or of_ranks.totals else []
    if not as_json:
        headed = (
            replace(own, title=f"{path}: {reading.kind}, {reading.status}")
            for own, (path, _, reading) in zip(of_files, good, strict=True)
        )
        _print([*headed, *together])
    elif len(paths) == 1:
        print(json.dumps(_as_json(readings[0]), indent=2))
    else:
        files = [{"file": str(path), **_as_json(reading)} for path, reading in zip(paths, readings, strict=True)]
        print(json.dumps({"files": files, "metrics": _values(imbalance_metrics(ranks))}, indent=2))
    if page and of_files:
        _write(page, listed([section.title for section in of_files]), [*together, *of_files])
    if failed := [(path, reading) for path, reading in zip(paths, readings, strict=True) if reading.status == "failed"]:
        raise InputError(
            "\n".join(printable(f"{path}: {reading.kind}, failed. {reading.reason}") for path, reading in failed)
        )


def inspect_difference(paths: Sequence[Path], *, as_json: bool, page: Path | None = None) -> None:
    if len(paths) != 2:
        raise InputError("--diff takes two traces: A, and then B.")
    before, after = (_as_trace(*pair) for pair in zip(paths, _read(paths, page), strict=True))
    if not are_of_one_program(before.kernels, after.kernels):
        raise InputError(
            printable(f"{paths[0]} and {paths[1]} have too few kernels in common to be traces of one program. ")
            + "Without --diff, each is summarised by itself."
        )
    gap = gap_between(
        *([Breakdowns.of(own.explanation.breakdown, own.breakdown_s, own.kernels)] for own in (before, after))
    )
    title = f"A is {paths[0].name}, and B is {paths[1].name}"
    section = inspection.of_gap(title, gap, {"A": before, "B": after})
    if as_json:
        print(json.dumps(_gap_as_json(gap), indent=2))
    else:
        _print([replace(section, title=f"A is {paths[0]}, and B is {paths[1]}")])
    if page:
        _write(page, title, [section])


def _read(paths: Sequence[Path], page: Path | None) -> list[Trace | Reading]:
    if page:
        refuse_foreign(page, "Give --html another path.")
    try:
        return [read_file(path) for path in paths]
    except InputError as error:
        raise InputError(legible(str(error))) from None


def _as_trace(path: Path, content: Trace | Reading) -> Trace:
    if not isinstance(content, Trace):
        raise InputError(
            printable(f"--diff compares traces of nsys or torch.profiler, and {path} is of the kind {content.kind}.")
        )
    if "unknown" in content.breakdown_s:
        raise InputError(printable(f"Some of the GPU's work in {path} has no times, so its parts cannot be compared."))
    return content


def _section(path: Path, content: Trace | Reading, reading: Reading) -> Section:
    notes = [*filter(None, [reading.reason]), *reading.notes]
    if isinstance(content, Trace):
        return replace(inspection.of_trace(path.name, content), notes=notes, totals=describe_trace(content))
    return replace(inspection.of_reading(path.name, reading), notes=notes, totals=describe_reading(reading))


def _print(sections: Sequence[Section]) -> None:
    for place, section in enumerate(sections):
        lines = [""] * bool(place) + [printable(text) for text in (section.title, *section.notes)]
        for text in section.findings:
            lines += ["", *textwrap.wrap(printable(text), _WIDTH, break_long_words=False, break_on_hyphens=False)]
        lines += [line for table in section.tables for line in describe_table(table)]
        print("\n".join([*lines, *section.totals]))


def _write(page: Path, title: str, sections: Sequence[Section]) -> None:
    try:
        page.write_text(inspection.as_page(title, sections), encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(printable(f"{page} cannot be written: {error.strerror}.")) from None


def _gap_as_json(gap: Gap) -> dict[str, object]:
    parts = [
        {
            "part": change.part,
            "name": change.name,
            "a_s": change.before and change.before.seconds,
            "b_s": change.after and change.after.seconds,
            "change_s": change.seconds.value,
        }
        for change in gap.changes
    ]
    whole = {"a_s": gap.before.seconds, "b_s": gap.after.seconds, "change_s": gap.seconds.value}
    return {"of": "step" if gap.is_of_a_step else "trace", **whole, "parts": parts}


def _as_json(reading: Reading) -> dict[str, object]:
    reason = {"reason": reading.reason} if reading.status != "ok" else {}
    rows = [{"at": same[0].row, "metrics": _values(same)} for same in by_row(reading.measurements)]
    metrics: dict[str, object] = {"metrics": _values(reading.metrics.values()), **({"rows": rows} if rows else {})}
    return {"kind": reading.kind, "status": reading.status, **reason, **metrics}


def _values(measurements: Iterable[Measurement]) -> dict[str, float]:
    """Counts and bytes are printed as whole numbers."""
    return {
        found.metric: int(found.value) if found.unit in ("", "B") and found.value.is_integer() else found.value
        for found in measurements
    }
