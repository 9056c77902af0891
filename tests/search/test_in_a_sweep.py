import pytest

SWEEP = """
    sweeps:
      s:
        workload: search
        params: {{query: q.fa, target: t.fa, keep_hits: true}}
        grid: {{gpus: [{gpus}, 2]}}
        repeats: 2
        warmup: 0
"""


@pytest.mark.parametrize("gpus", [0, pytest.param(1, marks=pytest.mark.gpu)])
def test_metrics_and_hits(study, gpus):
    study.write("q.fa", ">q1 a query\nWWC\n>q2\nPP\n")
    study.write("t.fa", ">t1\nPWP\n>t2 the best\nWWC\n>t3\nWA\n")
    study.configure(SWEEP.format(gpus=gpus)).run()
    assert study.by("gpus") == {str(gpus): "ok", "2": "skipped"}
    rows = {row["metric"]: row for row in study.table(status="ok")}
    assert list(rows) == ["wall_s", "startup_s", "kernel_s", "search_s", "tcups"]
    assert {row["runs"] for row in rows.values()} == {"2"}
    assert bool(rows["tcups"]["gpu_model"]) == bool(gpus)
    for metrics in (record["metrics"] for record in study.records()):
        seconds = {name: metric["value"] for name, metric in metrics.items()}
        assert seconds["kernel_s"] <= seconds["search_s"] < seconds["wall_s"] - seconds["startup_s"]
        assert seconds["tcups"] == pytest.approx(5 * 8 / seconds["search_s"] / 1e12)
    (hits,) = study.results.glob("points/*/*/*/hits.tsv")
    assert hits.read_text().replace("\t", " ").splitlines() == [
        *("query target score", "q1 t2 31", "q1 t1 11", "q1 t3 11", "q2 t1 7", "q2 t2 0", "q2 t3 0")
    ]


def test_generated_proteins_are_labelled(study):
    study.configure("sweeps: {s: {workload: search, params: {gpus: 0, queries: 2, targets: 5}, repeats: 1}}").run()
    assert study.by("target") == {"generated": "ok"}
    assert "are generated, not real proteins" in study.report


def test_a_wrong_fasta_fails_while_planning(study):
    study.write("t.fa", ">gene\n" + "ACGT" * 30)
    study.configure("sweeps:\n  s:\n    workload: search\n    params: {target: t.fa}\n")
    assert "line 4: sweeps.s.params: t.fa holds nucleotides" in study.run(exits=2)
