"""One Chromium, and a report, a compare page and an inspect page that the tests share."""

import csv
import io

import pytest
from support.records import measured, plant
from support.study import Study
from support.tools import need_program

from warpsweep.analysis.dataset import read_outcome
from warpsweep.cli.compare import compare_folders
from warpsweep.model.commits import Commit
from warpsweep.model.profile import KernelCounters
from warpsweep.report import build, inspection
from warpsweep.report.tables.cells import Cell, table_of, text_cell
from warpsweep.report.tables.changes import commit_cell
from warpsweep.report.tables.profiles import counters_of

REPORT = """
sweeps:
  grid:
    command: 'true'
    repeats: 6
    params: {dim: 512}
    grid:
      exchange_every: [1, 10]
      queries: [500, 1000]
      size: [4194304, 4000000]
      mode: [fast path, fast, -O3, '=1+1']
      version: ['1.1', '1.10']
    baseline: {exchange_every: 1}
    metrics: {step_s: {unit: s, label: time for a step}, rate: {unit: GB/s, better: higher}}
  effects:
    command: 'true'
    repeats: 6
    grid: {memory: [108MiB, 1GiB], exchange_every: [1, 10], flags: [A=1 B=2]}
"""
COMPARED = "sweeps: {s: {command: 'true', repeats: 6, grid: {n: [1, 10, 100, 1000, 2, 3], mode: [a long name, b]}}}"
# By n. At n=3, B crashes.
SLOWDOWNS = {1: 1.457, 10: 3, 100: 0.8, 1000: 1.2, 2: 1, 3: None}


def _report_runs(point):
    step_s = point.get("queries", 100) / 3000 / point["exchange_every"]
    for run in range(6):
        metrics = {"step_s": step_s * (1 + run / 1000), "rate": measured(7 + run / 1000, "GB/s"), "wall_s": 1 + step_s}
        yield {"round": run, "metrics": metrics | {f"count_{number}": number for number in range(8)}}


def _report(folder):
    results = plant(Study(folder / "report", folder), REPORT, _report_runs)
    with pytest.MonkeyPatch.context() as patch:
        # Plots take seconds, and these tests look at none.
        patch.setattr(build, "charts_for", lambda *_: [])
        build.build_report(results)
    return results.report


def _comparison(folder):
    def side(name, slowdown_of):
        def runs(point):
            if (slowdown := slowdown_of(point["n"])) is None:
                return [{"status": "failed", "reason": "It exited with code 1."}]
            return [{"metrics": {"wall_s": slowdown * (1 + run / 3000)}} for run in range(6)]

        return plant(Study(folder / name, folder), COMPARED, runs)

    before, after = side("a", lambda _: 1), side("b", SLOWDOWNS.get)
    for point in read_outcome(after, after.study()).sweeps[0].points:
        if point.problem:
            log = after.log_path(point.point.series, point.problem)
            log.parent.mkdir(parents=True, exist_ok=True)
            log.write_text("starting\nRuntimeError: <b>no memory</b>\n")
    with pytest.raises(SystemExit):
        compare_folders(before.root, after.root, "5%", [], folder / "compare.html")
    return folder / "compare.html"


def _inspection(folder):
    seen = {"compute_pct": 31, "memory_pct": 84, "dram_pct": 80, "occupancy_pct": 47, "occupancy_possible_pct": 50}
    kernels = [
        KernelCounters(
            name=f"update_the_short_runs_of_segments_{number}<float>",
            launches=number,
            total_s=number / 3000,
            registers=64,
            percentages=seen,
            limited_by=["registers"],
            metrics={"sm__throughput.avg.pct_of_peak_sustained_elapsed": 12.5},
        )
        for number in range(1, 13)
    ]
    commits = [Commit(hash=digit * 40, parent="", date="2026-01-01", subject='-"a"\tb') for digit in "f3a"]
    rows = [[commit_cell(commit, position)] for position, commit in enumerate(commits)]
    tables = [counters_of({"": kernels}, 15), table_of("commits", "Commits", [text_cell("commit")], rows, "")]
    for count in (12, 40):
        head, row = ([Cell(f"{word}_{number}_of_{count}") for number in range(count)] for word in ("head", "cell"))
        tables.append(table_of(f"wide-{count}", f"{count} columns", head, [row], ""))
    section = inspection.Section("profile", tables=tables)
    (folder / "inspect.html").write_text(inspection.as_page("profile", [section]))
    return folder / "inspect.html"


@pytest.fixture(scope="module")
def browser():
    chromium = need_program("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    return {"report": _report(folder), "compare": _comparison(folder), "inspect": _inspection(folder)}


class PageTable:
    """A table with its tools, as a reader uses them."""

    def __init__(self, page, title):
        self.page = page
        self.fold = page.locator("details.table", has=page.locator("summary", has_text=title)).first
        self.box = self.fold.get_by_role("searchbox")
        self.message = self.fold.locator("output")
        self.rows = self.fold.locator("tbody tr:visible")
        self.open()

    def open(self):
        self.fold.evaluate("fold => fold.open = true")
        self.settle()

    def settle(self):
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def column(self, number):
        return self.rows.evaluate_all(f"rows => rows.map(row => row.cells[{number}].innerText.split('\\n')[0])")

    def download(self):
        with self.page.expect_download() as download:
            self.fold.get_by_role("button", name="Download TSV").click()
        text = download.value.path().read_text(encoding="utf-8-sig")
        return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(offline=True)


@pytest.fixture
def visit(tab, pages):
    """Fails the test on any error in the page."""
    errors = []

    def note(error):
        errors.append(error)

    def visit(name="report", title=None, width=1300):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto("about:blank")
        tab.goto(pages[name].as_uri())
        return PageTable(tab, title or {"report": "Points", "compare": "Changes", "inspect": "ncu counters"}[name])

    tab.on("pageerror", note)
    yield visit
    tab.remove_listener("pageerror", note)
    assert errors == []
