import json
import signal

import pytest
from support.tools import wait_for

COUNTED = """
    sweeps:
      a:
        command: sh count.sh {{n}}
        grid: {{n: {values}}}
        repeats: {repeats}
        warmup: 0
        metrics: {{v: '{pattern}'}}
"""


def counted(study, values="[1, 2]", repeats=2, pattern=r"v=(\d+)"):
    if not (study.folder / "count.sh").exists():
        study.write("count.sh", 'echo "$1" >> ran; echo "v=$1"')
    return study.configure(COUNTED.format(values=values, repeats=repeats, pattern=pattern))


def newly_run(study):
    ran = sorted(study.lines("ran"))
    (study.folder / "ran").unlink(missing_ok=True)
    return "".join(ran)


def states(study):
    return [(point["state"], point["why"]) for point in json.loads(study.warpsweep("plan", "--json"))["points"]]


@pytest.mark.slow
def test_only_what_is_missing_or_stale_is_measured(study):
    assert "would measure 2 of 2 points" in counted(study).run("-n", "--force-use-threads", "--jobs", "2")
    assert not study.results.exists()
    assert "Conda" not in study.run()
    assert newly_run(study) == "1122"
    assert "Nothing to be done" in study.run()
    assert newly_run(study) == ""

    counted(study, "[1, 2, 3]")
    assert states(study) == [("done", ""), ("done", ""), ("new", "")]
    study.run()
    assert newly_run(study) == "33"

    counted(study, "[1, 3]", repeats=3).run()
    assert newly_run(study) == "13"
    assert study.by("n", "runs") == {"1": "3", "3": "3"}

    study.write("count.sh", 'echo "$1" >> ran; echo "v=9"')
    assert states(study) == [("stale", "changed: count.sh")] * 2
    study.run()
    assert newly_run(study) == "111333"
    assert {(row["runs"], row["min"]) for row in study.table(metric="v")} == {("3", "9.0")}

    study.run("--forceall")
    assert newly_run(study) == "111333"
    assert study.by("n", "runs") == {"1": "3", "3": "3"}
    assert len(study.records()) == 8 + 6 + 6


@pytest.mark.slow
def test_a_rerun_with_nothing_to_do_ends_as_the_records_say(study):
    def ending(exits=1):
        output = study.run(exits=exits)
        return output[output.index("sweep  runs") : output.index("Report: ")]

    study.configure("""
        sweeps:
          a: {command: 'echo v=125', metrics: {v: 'v=(.*)'}, repeats: 1, warmup: 0, expect: {v: {min: 200}}}
    """)
    first = ending()
    assert "v is 125" in first
    assert ending() == first
    (study.results / ".report-stamp").write_text("{")
    assert ending() == first

    study.write("config/config.yaml", (study.folder / "config/config.yaml").read_text().replace("v=125", "v=250"))
    assert "v is 250" in ending(exits=0)


def test_a_corrected_pattern_reads_the_stored_logs(study):
    counted(study, pattern=r"value=(\d+)").run(exits=1)
    assert newly_run(study) == "1122"
    counted(study).run()
    assert newly_run(study) == ""
    assert [row["median"] for row in study.table(metric="v")] == ["1.0", "2.0"]


@pytest.mark.slow
def test_failures_are_tried_again_and_timeouts_only_after_a_change(study):
    config = """
        sweeps:
          flaky: {{shell: "echo f >> ran; test -e mended", repeats: 1, warmup: 0}}
          slow: {{shell: "echo s >> ran; sleep 1", repeats: 1, warmup: 0, timeout: {}}}
    """
    study.configure(config.format("300ms")).run(exits=1)
    assert newly_run(study) == "fs"
    study.write("mended", "")
    study.run(exits=1)
    assert newly_run(study) == "f"
    assert "1 timeout" in study.run(exits=1)
    assert newly_run(study) == ""
    study.run("--config", "retry=all", exits=1)
    assert newly_run(study) == "s"
    study.configure(config.format("1m")).run()
    assert study.by("sweep") == {"flaky": "ok", "slow": "ok"}


@pytest.mark.slow
def test_selecting_sweeps_keeps_the_others_in_the_report(study):
    config = "defaults: {repeats: 1, warmup: 0}\nsweeps:\n"
    sweeps = [f"  {name}: {{shell: 'echo {name} >> ran'}}\n" for name in "abc"]
    study.configure(config + "".join(sweeps) + "  d: {shell: 'echo d >> ran', enabled: false}")
    study.run("--config", "sweeps=a,b")
    assert newly_run(study) == "ab"
    study.warpsweep("run", "--sweep", "c")
    assert newly_run(study) == "c"
    assert list(study.by("sweep")) == ["a", "b", "c"]
    assert "no sweep 'e'" in study.run("--config", "sweeps=e", exits=2)

    study.write("other.yaml", config + sweeps[1])
    study.run("--configfile", "other.yaml")
    assert newly_run(study) == ""
    assert sorted(study.by("sweep")) == ["a", "b", "c"]
    study.configure(config + sweeps[1]).run()
    assert list(study.by("sweep")) == ["b"]
    assert not (study.results / "sweeps/a/timings.tsv").exists()


def test_a_deleted_report_is_built_again_without_measuring(study):
    counted(study).run()
    newly_run(study)
    for name in ("report.html", "sweeps/a/timings.tsv"):
        (study.results / name).unlink()
        study.run()
        assert (study.results / name).exists()
    assert newly_run(study) == ""


def test_a_script_that_is_edited_during_a_run_is_never_saved_under_the_old_revision(study):
    study.write("self.sh", 'echo x >> ran; [ "$(wc -l < ran)" = 2 ] && echo "# edited" >> self.sh; exit 0\n')
    study.configure("sweeps: {a: {command: sh self.sh, repeats: 4, warmup: 0}}").run(exits=1)
    assert [record["kind"] for record in study.records()] == ["timed", "event"]
    assert (study.by("sweep"), study.by("sweep", "runs")) == ({"a": "pending"}, {"a": "1"})
    assert "self.sh has changed while the program ran" in study.report


@pytest.mark.slow
def test_a_wrong_answer_discredits_the_runs_beside_it(study):
    study.write(
        "p.sh", """echo x >> ran; [ "$(wc -l < ran)" != 3 ] || echo '{"status": "invalid"}' > "$WARPSWEEP_METRICS" """
    )
    config = "sweeps: {{a: {{command: sh p.sh, warmup: 0, repeats: {}}}}}"
    study.configure(config.format(4)).run(exits=1)
    study.configure(config.format(2)).run(exits=1)
    assert (study.by("sweep"), len(study.lines("ran"))) == ({"a": "invalid"}, 3)
    study.run("--config", "retry=all")
    assert (study.by("sweep", "runs"), len(study.lines("ran"))) == ({"a": "2"}, 5)


def test_a_build_in_the_studys_own_folder_is_made_again_for_each_run(study):
    study.write("source", "#!/bin/sh")
    config = "sweeps: {{a: {{build: install source program, command: ./program, repeats: {}}}}}"
    study.configure(config.format(1)).run()
    (study.folder / "program").unlink()
    study.configure(config.format(2)).run()
    assert study.by("sweep", "runs") == {"a": "2"}


@pytest.mark.slow
def test_an_interrupted_forceall_hides_nothing_that_it_has_not_redone(study):
    study.configure("sweeps: {a: {shell: 'test ! -e hang || { touch hanging; sleep 300; }', repeats: 2}}").run()
    study.write("hang", "")
    process = study.start("snakemake", "--cores", "1", "--forceall")
    wait_for((study.folder / "hanging").exists)
    process.send_signal(signal.SIGINT)
    study.finish(process, exits=130)
    study.run()
    assert (study.by("sweep", "runs"), len(study.records())) == ({"a": "2"}, 2)
