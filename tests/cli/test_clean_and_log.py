import pytest
from support.records import plant

from warpsweep.cli.log import print_log
from warpsweep.errors import InputError
from warpsweep.store.folder import Results


def test_clean_lists_first_and_keeps_the_numbers_unless_told(study):
    study.write("run.sh", 'echo v=1; touch "$WARPSWEEP_RUN_DIR/out"')
    config = "sweeps: {{a: {{command: 'sh run.sh {{n}}', grid: {{n: {}}}, repeats: 1, warmup: 0}}}}"
    study.configure(config.format("[1, 2]")).measure()
    study.write("run.sh", "echo v=2")
    study.configure(config.format("1")).measure()
    (row,) = study.table()
    trace = study.write(f"results/points/{row['point']}/{row['revision']}/00003-nsys/trace.nsys-rep", "x" * 2048)

    def left():
        outputs = len(list(study.results.glob("points/**/out")))
        return len(study.records()), sorted(study.logs()), outputs, trace.exists()

    listing = study.warpsweep("clean")
    assert (listing.count("old revision"), listing.count("raw trace")) == (1, 1)
    assert left() == (3, ["v=1\n", "v=1\n", "v=2\n"], 2, True)
    study.warpsweep("clean", "--yes")
    # n=2 has not been measured anew, so all of it stays.
    assert left() == (3, ["v=1\n", "v=2\n"], 1, False)
    study.warpsweep("clean", "--yes", "--revisions")
    assert left() == (2, ["v=1\n", "v=2\n"], 1, False)
    assert "Measuring" not in study.run()
    assert study.table() == [row]


def test_clean_leaves_the_only_results_of_a_sweep_that_is_turned_off(study):
    config = "sweeps: {{old: {{command: 'true', setup: 'V=12', enabled: {}}}, new: {{command: 'true', setup: 'V=13'}}}}"
    for enabled in ("true", "false"):
        plant(study, config.format(enabled), lambda _: [{"metrics": {"wall_s": 1}} for _ in range(7)])
    assert "Nothing to remove" in study.warpsweep("clean", "--revisions")


def test_log_finds_a_run_by_id_axes_number_and_kind(study, capfdbinary):
    study.configure("""
        sweeps:
          a: {shell: 'echo >> $n; echo $n.$(wc -l < $n); test $n != 10', grid: {n: [1, 10]}, repeats: 2}
    """).measure(exits=1)
    ids = study.by("n", "point")

    def log(*point, run=None, rank=0):
        print_log(study.results, list(point), run, rank)
        return capfdbinary.readouterr().out.decode().strip()

    assert [log(ids["1"]), log(ids["1"][:5]), log("a", "n=1"), log("n=10")] == ["1.3", "1.3", "1.3", "10.2"]
    assert log("n=1e1") == "10.2"
    assert [log("n=1", run="2"), log("n=1", run="warmup")] == ["1.2", "1.1"]
    assert len(list(Results(study.results).points.glob(f"{ids['10']}/*/*.log"))) == 2
    for asked, options, cause in [
        ("a", {}, "fits 2 points"),
        ("n=3", {}, "has no point 'n=3'"),
        ("n=1", {"run": "9"}, "has no run '9'"),
        ("n=1", {"rank": 1}, "only 0 to 0"),
    ]:
        with pytest.raises(InputError, match=cause):
            log(asked, **options)
