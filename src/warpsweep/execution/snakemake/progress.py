"""Shows how far the jobs are: a live line on a terminal, and an occasional plain line in a log."""

import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from warpsweep.execution.snakemake.resubmission import Resubmitter
from warpsweep.store.folder import Results
from warpsweep.text import printable

_LOOK_EVERY_S = 1.0
_PLAIN_LINE_EVERY_S = 15.0


@dataclass(frozen=True)
class RunCounts:
    runs_done: int
    runs: int
    running: list[str]
    # For each job that waits, Slurm's reason, where it has given one.
    waiting: list[str]
    # A search decides on its runs as it goes.
    is_estimate: bool = False

    def __str__(self) -> str:
        parts = [f"{self.runs_done:,} of {'about ' * self.is_estimate}{self.runs:,} runs"]
        if self.running:
            more = f" and {len(self.running) - 1} more" if len(self.running) > 1 else ""
            parts.append(f"now {printable(self.running[0])}{more}")
        if self.waiting:
            reasons = printable(", ".join(sorted(set(filter(None, self.waiting)))))
            parts.append(f"jobs waiting: {len(self.waiting)}" + (f" ({reasons})" if reasons else ""))
        return "; ".join(parts)


def count_runs(results: Results, resubmitters: Sequence[Resubmitter]) -> RunCounts:
    done, runs, running, waiting, is_estimate = 0, 0, [], [], False
    for resubmitter in resubmitters:
        planned, is_search = resubmitter.planned_runs, any(member.search for member in resubmitter.batch.members)
        if resubmitter.has_ended and not is_search:
            done, runs = done + planned, runs + planned
            continue
        reports = [results.job(spec.id).read_progress() for spec in list(resubmitter.specs)]
        made = sum(report.runs_done for report in reports if report)
        if is_search:
            planned = made if resubmitter.has_ended else max(planned, made + 1)
        done, runs = done + min(planned, made), runs + planned
        if resubmitter.has_ended:
            continue
        is_estimate |= is_search
        reason = results.job(resubmitter.specs[-1].id).why_waiting()
        waiting += [reason] if reason or reports[-1] is None else []
        running += [reports[-1].label] if reports[-1] and reports[-1].label else []
    return RunCounts(done, runs, running, waiting, is_estimate)


class ProgressDisplay(threading.Thread):
    def __init__(self, look: Callable[[], RunCounts]) -> None:
        super().__init__(daemon=True)
        self._look = look
        self._ended = threading.Event()
        self._console = Console(stderr=True)

    def stop(self) -> None:
        self._ended.set()
        if self.is_alive():
            self.join()

    def make_way(self) -> None:
        """Clear the live line for a message; it comes back at the next refresh."""
        if self._console.is_terminal and not self._ended.is_set():
            print("\r\x1b[2K", end="", file=sys.stderr, flush=True)

    def run(self) -> None:
        if self._console.is_terminal:
            self._show_live()
        else:
            self._show_plain()

    def _show_live(self) -> None:
        text = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
        columns = (BarColumn(24), TimeElapsedColumn(), text)
        options = {"redirect_stdout": False, "redirect_stderr": False, "auto_refresh": False}
        with Progress(*columns, console=self._console, transient=True, expand=True, **options) as bar:  # type: ignore[arg-type]
            # The cursor stays visible, since a killed Snakemake could not restore it.
            self._console.show_cursor()
            task = bar.add_task("")
            while not self._ended.wait(_LOOK_EVERY_S):
                now = self._look()
                bar.update(task, completed=now.runs_done, total=now.runs, description=str(now), refresh=True)

    def _show_plain(self) -> None:
        shown, next_line_at = None, 0.0
        while not self._ended.wait(_LOOK_EVERY_S):
            if time.monotonic() >= next_line_at and (now := self._look()) != shown:
                print(f"warpsweep: {now}", file=sys.stderr, flush=True)
                shown, next_line_at = now, time.monotonic() + _PLAIN_LINE_EVERY_S
