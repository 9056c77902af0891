"""A comparison of two results folders."""

from warpsweep.analysis.comparisons.folders import FolderComparison
from warpsweep.analysis.dataset import StudyOutcome
from warpsweep.report.comparison import HEAD, caveat, conclusion, difference_lines, point_lists, table_rows
from warpsweep.report.markdown import text
from warpsweep.report.markdown.study import machines_and_config
from warpsweep.report.problems import name_of
from warpsweep.report.wording import listed
from warpsweep.units import plural

_MOST_ROWS, _MOST_NAMED, _MOST_DIFFERENCES = 20, 5, 10


def comparison_as_markdown(comparison: FolderComparison, before: str, after: str, newer: StudyOutcome) -> str:
    left_out = len(comparison.changes) - _MOST_ROWS
    lists = [
        f"{title}: {listed(list(map(name_of, points)), _MOST_NAMED)}."
        for title, points in point_lists(comparison).items()
    ]
    differences = difference_lines(comparison)[:_MOST_DIFFERENCES]
    blocks = [
        f"### {text.inline(f'{after} (B) against {before} (A)')}",
        text.bullets([conclusion(comparison), *lists]),
        text.table(HEAD, table_rows(comparison, _MOST_ROWS)),
        f"Not shown: {plural(left_out, 'more row')}." if left_out > 0 else "",
        text.inline(caveat(comparison)),
        text.folded("What differs", [text.bullets(differences)]) if differences else "",
    ]
    return text.document(blocks, machines_and_config(newer.study, newer.sweeps))
