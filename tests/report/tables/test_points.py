from support.findings import sweep_of
from support.records import plant
from support.simulated import outcome_of, simulate

from warpsweep.analysis.findings import facts_of
from warpsweep.analysis.time_spent import time_spent
from warpsweep.report.markdown.study import study_as_markdown
from warpsweep.report.tables import tables_for
from warpsweep.report.tables.points import points_table
from warpsweep.report.tables.time_spent import time_table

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


def test_a_table_of_rows_has_the_users_labels_and_a_readers_sizes(study):
    study.write("out.txt", "# OSU MPI Latency Test\n# Size        Latency (us)\n1024     2.0\n1073741824     900.0\n")
    study.configure(
        "sweeps: {s: {command: 'env D={dtype} cat out.txt', reader: osu, repeats: 1, warmup: 0, grid: {dtype: [fp32, fp16]},"
        " labels: {dtype=fp16: half precision}}}"
    ).measure()
    table = tables_for(facts_of(outcome_of(study).sweeps[0], {}), {}, 100)[0]
    assert table.title == "Rows by message size"
    assert [(cell.text, cell.exact or cell.plain) for cell in table.rows[-1][:2]] == [
        ("half precision", "fp16"),
        ("1 GiB", "1073741824"),
    ]


def test_the_time_table_names_mps_only_where_it_was_used(study):
    results = plant(study, "sweeps: {s: {command: 'true', repeats: 1}}", lambda _: [{"spent_s": {"service": 2}}])
    (point,) = sweep_of(results).points
    assert time_table(time_spent([point])).rows[0][0].text == "starting services"
    point.params = {"mps": "on"}
    assert time_table(time_spent([point])).rows[0][0].text == "starting MPS"
