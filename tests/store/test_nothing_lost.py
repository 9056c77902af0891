import pytest

from warpsweep.errors import InputError


def config(sweep="a", shell="echo v=$(cat value); test ! -e broken"):
    return f"sweeps: {{{sweep}: {{shell: '{shell}', metrics: {{v: 'v=(.*)'}}, repeats: 2, warmup: 0}}}}"


def shown(study):
    return [(row["sweep"], row["status"], row["median"]) for row in study.table(metric="v")]


def test_good_runs_stay_in_the_tables_after_a_forceall_that_fails(study):
    study.configure(
        config(shell="echo >> count; echo v=$(wc -l < count); test $(wc -l < count) != 3 -a $(wc -l < count) != 4")
    )
    study.run()
    assert shown(study) == [("a", "ok", "1.5")]
    assert "1 failed" in study.run("--forceall", exits=1)
    assert shown(study) == [("a", "ok", "1.5")]
    assert "The latest attempt is failed" in study.table(metric="v")[0]["reason"]
    study.run("--forceall")
    assert (shown(study), study.table(metric="v")[0]["reason"]) == ([("a", "ok", "5.5")], "")


def test_configs_share_a_folder_and_each_run_answers_for_itself(study):
    study.write("broken.yaml", config("b", "exit 1"))
    study.write("first.yaml", config("a", "echo v=1"))
    study.write("second.yaml", config("a", "echo v=2"))
    study.warpsweep("run", "broken.yaml", exits=1)
    study.warpsweep("run", "first.yaml")
    assert study.by("sweep") == {"b": "failed", "a": "ok"}
    study.warpsweep("run", "second.yaml")
    assert shown(study) == [("a", "ok", "2.0")]
    assert "Nothing to remove" in study.warpsweep("clean", "--revisions")
    assert "Measuring" not in study.warpsweep("run", "first.yaml")
    assert shown(study) == [("a", "ok", "1.0")]


@pytest.mark.parametrize("name", ["report.html", "summary.tsv", "results.sqlite", "study.json", "sweeps/a/timings.tsv"])
def test_a_file_of_the_users_is_never_replaced(study, name):
    own = study.write(f"results/{name}", "my own work")
    with pytest.raises(InputError, match=f"{name} was not written by warpsweep"):
        study.configure(config()).plan()
    assert own.read_text() == "my own work"


def test_snakemake_does_not_remove_the_users_report(study):
    own = study.write("results/report.html", "my own work")
    assert "was not written by warpsweep" in study.configure(config()).run("--forceall", exits=2)
    assert own.read_text() == "my own work"


def test_a_forceall_that_a_passing_cause_has_failed_leaves_the_point_done(study):
    study.write("value", "1")
    study.configure(
        "ignore: [MODE]\n" + config(shell="echo v=$(cat value) $MODE; test ! -e broken").replace("(.*)", "(\\S+)")
    )
    study.measure()
    broken = study.write("broken", "")
    study.environment["MODE"] = "other"
    study.measure(force=True, exits=1)
    assert shown(study) == [("a", "ok", "1.0")]
    broken.unlink()
    assert [state.state for state in study.plan().states.values()] == ["done"]
