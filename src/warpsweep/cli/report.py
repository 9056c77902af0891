"""`warpsweep report --markdown` and `--fail-if-worse`, which serve a pull request."""

import math
import sys
from collections.abc import Sequence

from warpsweep.analysis.comparisons.baseline import BaselineComparison
from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.findings import Facts, facts_of
from warpsweep.errors import EXIT_FAILED, InputError
from warpsweep.model.commits import COMMIT
from warpsweep.report.markdown.study import study_as_markdown
from warpsweep.report.problems import name_of
from warpsweep.report.wording import listed
from warpsweep.stats.contrast import FEWEST_RUNS
from warpsweep.store.folder import Results
from warpsweep.text import printable
from warpsweep.units import as_text


def print_markdown(results: Results) -> None:
    study = results.study()
    sweeps = [facts_of(sweep, study.prices) for sweep in read_outcome(results, study).sweeps]
    for problem in results.damaged.values():
        print(f"warpsweep: {printable(problem)}", file=sys.stderr)
    # UTF-8, whatever the locale.
    sys.stdout.buffer.write(study_as_markdown(study, sweeps).encode())
    sys.stdout.buffer.flush()


def exit_if_worse(results: Results) -> None:
    """It judges the last run's own sweeps and attempts. A gate that compares nothing must not pass."""
    study = results.study()
    outcome = read_outcome(results, study, shows_earlier_series=False)
    why = outcome.why_not_a_success() or _why_worse(
        [facts_of(sweep, study.prices).views[0] for sweep in outcome.selected]
    )
    if why:
        print(f"warpsweep: {printable(why)}", file=sys.stderr)
        sys.exit(EXIT_FAILED)


def _why_worse(sweeps: Sequence[Facts]) -> str | None:
    compared = [
        comparison
        for facts in sweeps
        for comparison in facts.analysis.against_baseline
        if comparison.series.metric == facts.main and not comparison.is_baseline and _is_judged(facts, comparison)
    ]
    # Without a direction, any sure change may be for the worse.
    if worse := [comparison for comparison in compared if comparison.verdict in ("worse", None)]:
        return f"Worse than the baseline: {listed([name_of(comparison.point) for comparison in worse])}."
    if not compared:
        raise InputError("no point has a baseline to be compared with. Set 'baseline', or name two commits.")
    for found in (found for found in compared if found.contrast is None or found.contrast.error is None):
        if set(found.series.values) != set(found.reference.values):
            raise InputError(
                f"{name_of(found.point)} cannot be tested: that takes {FEWEST_RUNS} runs of it and of its "
                "baseline, with values above zero that are not all the same."
            )
    if unsure := [found for found in compared if found.verdict == "unclear" and found.gap > math.log(2)]:
        raise InputError(f"{name_of(unsure[0].point)} differs by a factor of two, but not surely. Add repeats.")
    return None


def _is_judged(facts: Facts, comparison: BaselineComparison) -> bool:
    """Of a range, only the ends count, since a later commit may have fixed a slow one."""
    commits = facts.sweep.sweep.commits
    return commits is None or as_text(comparison.point.params[COMMIT]) in commits.named
