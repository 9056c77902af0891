import os
import signal

import pytest
from support.tools import wait_for

from warpsweep.cli.init import STUDY_SNAKEFILE
from warpsweep.execution.snakemake.made_files import MissingFiles

USES_RESULTS = """
rule copy:
    input: "results/sweeps/a/summary.tsv"
    output: "results/sweeps/a/mine.tsv"
    shell: "cp {input} {output}; echo copy >> rules-run"

rule count:
    input: "results/sweeps/a/mine.tsv"
    output: "count-{job}"
    shell: "wc -l < {input} > {output}; echo count >> rules-run"
"""


def rules_run(study):
    ran = study.lines("rules-run")
    (study.folder / "rules-run").unlink(missing_ok=True)
    return ran


@pytest.mark.slow
def test_a_rule_that_reads_a_table_runs_again_only_when_that_changes(study):
    config = """
        defaults: {{repeats: 1, warmup: 0}}
        sweeps:
          a: {{shell: 'true', grid: {{n: {}}}}}
          b: {{shell: '{}'}}
    """
    study.write("Snakefile", STUDY_SNAKEFILE + USES_RESULTS)
    study.configure(config.format("[1]", "true")).run("count-x")
    assert (rules_run(study), study.lines("count-x")) == (["copy", "count"], ["2"])

    # The other sweep fails, since the tables are there while it runs.
    study.configure(config.format("[1]", "! ls results/summary.tsv results/report.html results/sweeps/a/summary.tsv"))
    study.run("count-x", exits=1)
    assert (rules_run(study), study.by("sweep")) == ([], {"a": "ok", "b": "failed"})

    study.configure(config.format("[1, 2]", "true")).run("count-x")
    assert (rules_run(study), study.lines("count-x")) == (["copy", "count"], ["3"])
    assert "Nothing to be done" in study.run("count-x")


@pytest.mark.slow
def test_a_table_that_no_run_could_give_is_refused_before_measuring(study):
    study.configure("sweeps: {fast: {shell: touch ran}}")
    assert "'tune' or 'baseline'" in study.run("results/sweeps/fast/best.json", exits=2)
    assert not (study.folder / "ran").exists()
    assert "(100%) done" in study.run("--config", "results=.")
    assert (study.folder / "report.html").exists()


MAKES_INPUTS = """
rule double:
    input: "raw"
    output: "data/{name}.txt"
    shell: "grep . {input} {input} -h > {output}; echo double >> rules-run"
"""
READS_INPUT = """
    sweeps:
      a: {shell: 'wc -l < data/in.txt', files: [./data/in.txt], metrics: {lines: '(\\d+)'}, params: {gpus: 0}}
    defaults: {repeats: 1, warmup: 0}
"""


@pytest.mark.slow
def test_an_input_that_a_rule_makes_is_up_to_date_before_it_is_measured(study):
    study.write("Snakefile", STUDY_SNAKEFILE + MAKES_INPUTS)
    study.configure(READS_INPUT).write("raw", "one\n")
    before = sorted(study.folder.iterdir())
    assert "waiting  for its input ./data/in.txt" in study.warpsweep("plan")
    assert sorted(study.folder.iterdir()) == before

    study.run()
    assert (rules_run(study), study.table(metric="lines")[0]["median"]) == (["double"], "2.0")
    assert "Nothing to be done" in study.run()

    study.write("raw", "one\ntwo\n")
    assert "`snakemake -n` shows if they are due" in study.warpsweep("plan")
    assert "double" in study.run("-n")
    study.run()
    assert (rules_run(study), study.table(metric="lines")[0]["median"]) == (["double"], "4.0")

    study.write("raw", "")
    assert "Error in rule double" in study.run(exits=1)
    assert len(study.records()) == 2


@pytest.mark.cluster
def test_ctrl_c_cancels_the_job_that_makes_an_input(study, slurm_for_rules):
    study.write("Snakefile", STUDY_SNAKEFILE + 'rule:\n  output: "data/in.txt"\n  shell: "touch begun; sleep 300"\n')
    process = study.configure(READS_INPUT).start("snakemake", "--profile", "slurm")
    wait_for((study.folder / "begun").exists)
    os.killpg(process.pid, signal.SIGINT)
    study.finish(process, exits=130)
    assert [job["JobState"] for job in slurm_for_rules.jobs()] == ["CANCELLED"]
    assert not list(study.folder.glob(".snakemake/locks/*"))


@pytest.mark.parametrize(
    ("path", "output"),
    [("data/a.bin", "data/a.bin"), ("data/*.bin", None), ("index/*/a", "index"), ("data/a.bin/b", None), ("b", None)],
)
def test_the_output_that_gives_a_file(study, monkeypatch, path, output):
    study.write("Snakefile", 'rule:\n  output: "data/{n}.bin"\nrule:\n  output: directory("index")\n')
    monkeypatch.chdir(study.folder)
    assert MissingFiles(study.results).name_of(str(study.folder / path)) == output
