from support.simulated import outcome_of, simulate

from warpsweep.analysis.findings import facts_of
from warpsweep.report.markdown.study import study_as_markdown
from warpsweep.report.tables.points import points_table

SEARCH = """
sweeps:
  s:
    command: 'true {block} {n}'
    repeats: 3
    warmup: 0
    grid: {block: {from: 1, to: 21, step: 1}, n: [100, 1]}
    metrics: {ms: {unit: ms}}
    tune: {over: [block], budget: 21, confirm: 2}
"""


def test_each_group_of_a_search_has_its_own_rows_with_its_winner_first(study):
    simulate(study.configure(SEARCH), lambda _, block, n: n + block)
    outcome = outcome_of(study)
    facts = facts_of(outcome.sweeps[0], {})

    def settings(most):
        return [(row[0].text, row[1].text) for row in points_table(facts, {}, most).rows]

    assert settings(100) == [(n, str(block)) for n in ("100", "1") for block in range(1, 22)]
    assert settings(4) == [("100", "1"), ("100", "2"), ("1", "1"), ("1", "2")]
    assert study_as_markdown(outcome.study, [facts]).count("ok (winner)") == 2
