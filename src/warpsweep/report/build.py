"""Writes the tables, the plots and the page."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.findings import analyse, facts_of, findings_of
from warpsweep.export.best import write_best
from warpsweep.export.files import write_tables
from warpsweep.export.tables import all_tables_of
from warpsweep.report.charts import charts_for, file_names
from warpsweep.report.charts.names import source_of
from warpsweep.report.drawing import draw_all
from warpsweep.report.drawing.palette import Palette
from warpsweep.report.page import Section, render_page
from warpsweep.report.stamp import Stamp, digest_of, read_stamp
from warpsweep.store.files import replacing, save
from warpsweep.store.folder import Results
from warpsweep.store.ownership import is_foreign, is_ours, refuse_foreign, refuse_foreign_files


def build_report(results: Results) -> None:
    study = results.study()
    # Taken first: a run that ends while the report is built then makes it out of date.
    stamp = Stamp(digest=digest_of(results, study))
    outcome = read_outcome(results, study)
    refuse_foreign_files(
        results.root,
        [sweep.name for sweep in study.sweeps],
        [sweep.name for sweep in study.sweeps if sweep.tuning or sweep.baseline_axes],
    )
    earlier_files = set(read_stamp(results).files)

    def listed(path: Path) -> Path:
        refuse_foreign(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        stamp.files.append(str(path.relative_to(results.root)))
        return path

    def write(path: Path, content: bytes) -> None:
        with replacing(listed(path)) as draft:
            draft.write_bytes(content)

    analyses = {sweep.sweep.name: analyse(sweep) for sweep in outcome.sweeps}
    tables = list(map(all_tables_of, analyses.values()))
    write_tables(outcome.sweeps, tables, lambda name: listed(results.root / name))
    sections, palette = [], Palette()
    for sweep, own in zip(outcome.sweeps, tables, strict=True):
        folder = results.root / "sweeps" / sweep.sweep.name
        facts = facts_of(sweep, study.prices, analyses[sweep.sweep.name])
        if choices := facts.views[0].choices:
            write_best(sweep, choices, own["summary"], listed(folder / "best.tsv"), listed(folder / "best.json"))
        findings = findings_of(facts)
        charts = charts_for(facts, findings)
        plots = draw_all(charts, file_names(charts, partial(_has_foreign_plot, folder)), source_of(sweep), palette)
        sections.append(Section(facts, findings, charts, plots))
        for plot in sections[-1].plots:
            write(folder / f"{plot.file_name}.svg", plot.svg)
            write(folder / f"{plot.file_name}.pdf", plot.pdf)
    write(results.report, render_page(results, outcome, sections).encode())

    _remove_outdated(results.root, earlier_files - set(stamp.files))
    save(results.report_stamp, stamp, durable=False)


def _has_foreign_plot(folder: Path, name: str) -> bool:
    return any(is_foreign(folder / f"{name}.{suffix}") for suffix in ("svg", "pdf"))


def _remove_outdated(root: Path, files: set[str]) -> None:
    """The tables and plots of an earlier report, unless the user has put another file in their place."""
    paths = (root / file for file in files)
    # All are checked first, since a PDF may be known by the SVG beside it.
    for path in [
        path for path in paths if path.resolve().is_relative_to((root / "sweeps").resolve()) and is_ours(path)
    ]:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # Unless it holds more.
            path.parent.rmdir()
